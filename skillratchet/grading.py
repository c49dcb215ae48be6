"""A grader's settings and result, and how it reads a task's expected answers."""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from string import ascii_uppercase
from typing import Any, Literal

import regex
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from skillratchet.datasets import Task
from skillratchet.datasets.problems import flaw_of, is_problem
from skillratchet.errors import BadInputError
from skillratchet.patterns import read_pattern

TextGraderName = Literal["exact", "contains", "regex", "numeric", "choice", "f1", "anls", "json"]
GraderName = Literal[
    TextGraderName,
    "rubric",
    "pairwise",
    "assertions",
    "workbook",
    "verifier",
    "gain",
    "trigger",
    "kernel",
]

_DECIMAL = r"(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?"
_SCALES = {"k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
NUMBER = regex.compile(
    rf"(?<![\w.])(?P<sign>[-+−–]?\p{{Sc}}?[-−]?)(?P<top>{_DECIMAL})(?:/(?P<bottom>[1-9]\d*))?"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b| ?%)?"
)
_IDENTIFIER = regex.compile(r"^0\d|^\+|[/kE]")  # 007, +4420, 3/4, 10k and 12E3 may be names
_TYPOGRAPHY = str.maketrans("‘’“”−", "''\"\"-")
_SHORT_WORDS, _SHORT_CHARACTERS, _PROSE_SHARE = 8, 80, 0.1


class GraderSettings(BaseModel):
    """Which grader scores the replies, and how. A bare name stands for its defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: GraderName
    extract: str | None = Field(None, description="A regex whose first group is the answer.")
    case_sensitive: bool = False
    tolerance: float = Field(0, ge=0, description="How far off a number may be.")
    relative_tolerance: float = Field(0, ge=0, description="The same, as a share of the number.")
    f1_threshold: float = Field(0.8, gt=0, le=1, description="The token F1 that passes.")
    rubric: str | None = Field(None, description="For the judge, on tasks that have none.")
    speedup_goal: float = Field(1, gt=0, description="A kernel passes if it is clearly above this.")

    @property
    def may_judge(self) -> bool:
        return self.name in ("rubric", "pairwise", "assertions")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @field_validator("extract")
    @classmethod
    def _has_a_group(cls, pattern: str | None) -> str | None:
        if pattern is not None and not read_pattern(pattern).groups:
            raise ValueError("needs a group, in parentheses, around the answer")
        return pattern


class Check(BaseModel):
    """The result of one assertion. Equal assertions of different tasks have the same name."""

    model_config = ConfigDict(frozen=True)

    name: str
    passed: bool
    detail: str = ""
    criterion: str = ""  # what a judge was asked: for people, and never for the optimizer


class Grade(BaseModel):
    """Pass or fail, partial credit, why, and the answer that was read from the reply."""

    model_config = ConfigDict(frozen=True)

    hard: float
    soft: float
    feedback: str
    answer: str
    checks: tuple[Check, ...] = ()
    interval: tuple[float, float] | None = None  # of a soft score that was timed
    should_trigger: bool | None = None  # these two are set on tasks that say whether it should
    triggered: bool | None = None


def choose_grader(tasks: Sequence[Task]) -> GraderSettings:
    """The grader that the tasks call for."""
    return GraderSettings(name=_grader_for([task for task in tasks if not task.only_triggers]))


def _grader_for(tasks: Sequence[Task]) -> GraderName:
    if not tasks:
        return "trigger"
    if any(task.optimization for task in tasks):
        return "gain"
    if any(task.verifier for task in tasks):
        return "verifier"
    if all(task.expected_file and not (task.assertions or task.rubric) for task in tasks):
        return "workbook"
    if any(task.assertions or task.expected_file for task in tasks):
        return "assertions"
    if all(not task.rubric and is_problem(task.prompt) for task in tasks):
        return "kernel"
    answers = [answer.strip() for task in tasks for answer in task.answers]
    if not answers or any(task.rubric for task in tasks):
        return "rubric"
    if all(task.choices for task in tasks):
        return "choice"
    if all(NUMBER.fullmatch(answer) and not _IDENTIFIER.search(answer) for answer in answers):
        return "numeric"
    if all(map(_is_json, answers)):
        return "json"
    return "rubric" if _is_prose(answers) else "exact"


def check_gradable(settings: GraderSettings, tasks: Sequence[Task]) -> None:
    """Refuse tasks whose expected answers the grader cannot use, before anything is spent."""
    for task in tasks:
        try:
            if not task.only_triggers:
                _check_task(settings, task)
        except ValueError as cause:
            raise BadInputError(
                f"The {settings.name} grader cannot grade task {task.id}: {cause}."
            ) from cause


def normalize(text: str, case_sensitive: bool = False) -> str:
    """Even out spacing, typography and case. Signs, digits and punctuation all stay."""
    text = " ".join(unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY).split())
    return text if case_sensitive else text.lower()


def read_number(text: str) -> Fraction:
    """The exact value of a number such as -5, $1,000.50, 2e-3, 3/4, 12% or 2 million."""
    match = NUMBER.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text[:60]!r} is not a number")
    top, bottom = Decimal(match["top"].replace(",", "")), Decimal(match["bottom"] or 1)
    value = Fraction(top) / Fraction(bottom) * _SCALES.get(match["scale"], 1)
    return -value if set(match["sign"]) & set("-−–") else value


def read_json(text: str) -> dict[str, Any] | list[Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as cause:
        raise ValueError(f"{text[:60]!r} is not valid JSON ({cause})") from cause
    if not isinstance(value, dict | list):
        raise ValueError(f"{text[:60]!r} is not a JSON object or array")
    return value


def read_choice(choices: Sequence[str], text: str) -> int:
    """The position of the choice that has this text, or else this letter."""
    for case_sensitive in (True, False):
        options = [normalize(choice, case_sensitive) for choice in choices]
        if (wanted := normalize(text, case_sensitive)) in options:
            return options.index(wanted)
    letters = list(ascii_uppercase[: len(choices)])
    if (letter := text.strip("(). ").upper()) in letters:
        return letters.index(letter)
    raise ValueError(f"{text[:60]!r} is neither one of its choices nor the letter of one")


def _check_task(settings: GraderSettings, task: Task) -> None:
    judgeable = task.rubric or settings.rubric or task.answers
    needs = {
        "rubric": (judgeable, "rubric or expected answer"),
        "pairwise": (task.answers, "expected answer to compare with"),
        "assertions": (task.assertions or task.expected_file or judgeable, "assertions"),
        "workbook": (task.expected_file, "expected_file"),
        "verifier": (task.verifier, "verifier"),
        "gain": (task.optimization, "skill to optimize"),
        "trigger": (task.should_trigger is not None, "should_trigger"),
    }
    if settings.name == "kernel":
        if flaw := flaw_of(task.prompt):
            raise ValueError(flaw)
    elif settings.name not in needs:
        for answer in task.answers or ("",):
            _check_answer(settings.name, task, answer)
    elif not needs[settings.name][0]:
        raise ValueError(f"it has no {needs[settings.name][1]}")


def _check_answer(grader: GraderName, task: Task, answer: str) -> None:
    if not answer.strip():
        raise ValueError("it has no expected answer")
    match grader:
        case "numeric":
            read_number(answer)
        case "regex":
            read_pattern(answer)
        case "json":
            read_json(answer)
        case "choice" if not task.choices:
            raise ValueError("it has no choices")
        case "choice":
            read_choice(task.choices, answer)


def _is_json(text: str) -> bool:
    try:
        read_json(text)
    except ValueError:
        return False
    return True


def _is_prose(answers: Sequence[str]) -> bool:
    """Whether many answers are long. One that several tasks share is a label, however long."""
    long = [
        answer
        for answer, uses in Counter(answers).items()
        if uses < 3 and (len(answer.split()) > _SHORT_WORDS or len(answer) > _SHORT_CHARACTERS)
    ]
    return len(long) > _PROSE_SHARE * len(answers)
