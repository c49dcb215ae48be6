"""A task's assertions, held against the rollout's output and files."""

import json
import posixpath
from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase
from types import SimpleNamespace

import regex
from jsonschema import _keywords, _legacy_keywords, _utils, exceptions, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from skillratchet.datasets.task import Assertion
from skillratchet.errors import BadInputError
from skillratchet.grading import Check, Grade, normalize
from skillratchet.hashing import content_key
from skillratchet.patterns import REGEX_SECONDS, read_pattern
from worker.engine.signals import gather
from worker.graders.base import Case
from worker.graders.extraction import NoAnswerError
from worker.graders.feedback import from_checks, quote
from worker.graders.json_fields import find_json
from worker.graders.judges import grade_rubric, holds
from worker.graders.programs import script_problem
from worker.graders.workbook import grade_workbook

FACT_SHARE = 0.8


class _RunawayError(Exception):
    """Not a TimeoutError, which a judge's call may raise too."""


def _search(pattern: str, text: str) -> regex.Match[str] | None:
    try:
        return read_pattern(pattern).search(text, timeout=REGEX_SECONDS)
    except TimeoutError:
        raise _RunawayError from None
    except ValueError as cause:
        raise BadInputError(f"A task's assertion cannot be used: {cause}.") from None


# jsonschema has no setting for its matcher, and `re` would hold the whole worker for ever.
for _module in (_keywords, _legacy_keywords, _utils):
    vars(_module)["re"] = SimpleNamespace(search=_search)


async def grade_assertions(case: Case) -> Grade:
    """All must pass. So must a rubric and an expected workbook, where the task has them."""
    task = case.task
    checks = await gather(_check(case, assertion) for assertion in task.assertions)
    if task.expected_file:
        checks += (await grade_workbook(case)).checks
    if task.rubric or case.settings.rubric or not checks:
        judged = await grade_rubric(case)
        checks.append(Check(name="rubric", passed=bool(judged.hard), detail=judged.feedback))
    return from_checks(case.output, checks)


async def _check(case: Case, assertion: Assertion) -> Check:
    try:
        problem = await _PROBLEMS[assertion.type](case, assertion)
    except _RunawayError:
        problem = "Matching the pattern against this output took too long, and was stopped."
    name, criterion = f"{assertion.type} {quote(assertion.value)}", ""
    if assertion.type in ("expectation", "fact_coverage", "json_schema"):
        name = f"{assertion.type} {content_key(assertion)[:6]}"
        criterion = "\n".join(assertion.facts) or assertion.value
    return Check(name=name, passed=problem is None, detail=problem or "", criterion=criterion)


async def _contains(case: Case, assertion: Assertion) -> str | None:
    found = normalize(assertion.value) in normalize(case.output)
    if found == (assertion.type == "contains"):
        return None
    return f"The output {'contains' if found else 'does not contain'} {quote(assertion.value)}."


async def _regex(case: Case, assertion: Assertion) -> str | None:
    found = _search(assertion.value, case.output)
    return None if found else f"Nothing in the output matches the pattern {assertion.value}"


async def _file_exists(case: Case, assertion: Assertion) -> str | None:
    wanted = posixpath.normpath(assertion.value)
    for path in case.files:
        if path == wanted or path.startswith(f"{wanted}/") or fnmatchcase(path, wanted):
            return None
    return f"There is no file {wanted}. The rollout wrote {quote(list(case.outcome.files))}."


async def _json_schema(case: Case, assertion: Assertion) -> str | None:
    schema = json.loads(assertion.value)
    # With an empty registry, a reference to another address is never fetched.
    validator = validators.validator_for(schema)(schema, registry=Registry())
    try:
        error = exceptions.best_match(validator.iter_errors(find_json(case.output)))
    except NoAnswerError as cause:
        return str(cause)
    except Unresolvable as cause:
        raise BadInputError(f"The schema of task {case.task.id} is incomplete: {cause}") from None
    return error and f"The JSON is wrong at {error.json_path}: {error.message[:300]}"


async def _judged(case: Case, assertion: Assertion) -> str | None:
    found = await holds(case, assertion.type, assertion.value)
    return None if found.holds else found.reason


async def _fact_coverage(case: Case, assertion: Assertion) -> str | None:
    found = await gather(holds(case, assertion.type, fact) for fact in assertion.facts)
    gaps = [finding.reason for finding in found if not finding.holds]
    covered = len(found) - len(gaps)
    if covered / len(found) >= FACT_SHARE:
        return None
    return f"{covered} of {len(found)} facts are covered. {' '.join(gaps)}"


_PROBLEMS: dict[str, Callable[[Case, Assertion], Awaitable[str | None]]] = {
    "contains": _contains,
    "not_contains": _contains,
    "regex": _regex,
    "file_exists": _file_exists,
    "json_schema": _json_schema,
    "script_check": script_problem,
    "path_hit": _judged,
    "fact_coverage": _fact_coverage,
    "expectation": _judged,
}
