"""A round's patch, and the diff guard that takes it whole or not at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from pydantic import BaseModel, Field

from skillratchet.gates.flags import unflagged, words_in_strings
from skillratchet.records import EditRecord
from skillratchet.settings.harness import HARNESS_FILE
from skillratchet.skills import Fate, Skill
from worker.engine.optimizer import MAX_TOKENS
from worker.engine.search import Search
from worker.methods.guards import Guards, changed_files
from worker.methods.harnessopt.diagnose import Blamed, setting
from worker.methods.harnessopt.state import State
from worker.methods.proposals import ProposedEdit

TRIES = 3
SHOWN_FAILURES = 8

Refusal = tuple[str, str]  # a fate, and its detail


class CodeEdit(ProposedEdit):
    path: str = HARNESS_FILE


class FlaggedPatch(BaseModel):
    summary: str = Field(description="What the patch does, in one sentence.")
    flag: str = Field(description="The new constant that turns it on, such as RETRY_ON_EMPTY.")
    edits: list[CodeEdit]


@dataclass(frozen=True)
class Patched:
    candidate: Skill
    flag: str
    summary: str


async def propose(
    search: Search, guards: Guards, state: State, failures: Sequence[Blamed]
) -> Patched | None:
    """A refused patch is sent back with the reason. The step keeps the last one's edits."""
    options, brief, first = search.settings.harnessopt, state.briefs[-1], not state.outcomes
    guard = DiffGuard(search, guards, failures, options.first_lines if first else options.max_lines)
    cited = {task for decision in brief.decisions for task in decision.evidence} if first else ()
    leading = sorted(failures, key=lambda failure: failure.rollout.task_id not in cited)
    shown = {"failures": leading[:SHOWN_FAILURES], "brief": brief, "first": first} | setting(search)
    shown |= {"rolled_back": state.rolled_back, "most_lines": guard.most_lines}
    for _ in range(TRIES):
        shown["refused"] = search.step.edits
        patch = await search.optimizer.ask("harnessopt/patch", FlaggedPatch, MAX_TOKENS, **shown)
        if not (patch and patch.edits):
            break
        search.step.edits = edits = [edit.record() for edit in patch.edits]
        if candidate := guard.admit(edits, patch.flag):
            search.note("Diff guard", f"Passed, behind the flag {patch.flag}.", patch.summary)
            return Patched(candidate, patch.flag, patch.summary)
        search.note("Diff guard", f"Refused. {edits[0].detail}", patch.summary)
    return None


@dataclass(frozen=True)
class DiffGuard:
    search: Search
    guards: Guards
    failures: Sequence[Blamed]
    most_lines: int

    def admit(self, edits: Sequence[EditRecord], flag: str) -> Skill | None:
        """The patched harness, or None with every edit given the patch's fate."""
        parent = self.search.best
        shown = {failure.rollout.task_id: failure.rollout.task for failure in self.failures}
        for edit in edits:
            edit.evidence = tuple(task for task in edit.evidence if task in shown)
        candidate = self.guards.apply_all(parent, edits, list(shown.values()))
        if refusal := _of_edits(edits) or self._of_diff(parent, candidate, flag):
            for edit in edits:
                edit.fate, edit.detail = refusal
            return None
        return candidate

    def _of_diff(self, parent: Skill, candidate: Skill, flag: str) -> Refusal | None:
        options, paths = self.search.settings.harnessopt, changed_files(parent, candidate)
        if closed := [path for path in paths if not options.allows(path)]:
            return Fate.protected, f"{closed[0]} is not a Python file on the allowlist."
        old, new = (
            {path: side.files[path].text or "" for path in paths if path in side.files}
            for side in (parent, candidate)
        )
        lines = sum(_changed_lines(old.get(path, ""), new.get(path, "")) for path in paths)
        if lines > self.most_lines:
            return "too_long", f"It changes {lines} lines, and may change {self.most_lines}."
        if problem := unflagged(old, new, flag):
            return "unflagged", problem
        before, after = (sum(map(words_in_strings, side.values())) for side in (old, new))
        if after - before > options.max_words:
            return "instructs", (
                f"It adds {after - before} words of text, and may add {options.max_words}. "
                "Instructions belong in the skill."
            )
        return None


def _of_edits(edits: Sequence[EditRecord]) -> Refusal | None:
    for number, edit in enumerate(edits, 1):
        if edit.fate != Fate.applied:
            return edit.fate, f"Edit {number}: {edit.fate.replace('_', ' ')}. {edit.detail}".strip()
    if not any(edit.evidence for edit in edits):
        return "no_evidence", "It must cite a failure of the harness."
    return None


def _changed_lines(before: str, after: str) -> int:
    """Indenting old lines under a flag does not count."""
    old, new = (
        [s for line in text.splitlines() if (s := line.strip())] for text in (before, after)
    )
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return len(old) + len(new) - 2 * sum(block.size for block in blocks)
