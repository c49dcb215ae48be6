"""Checks that an edit or a candidate must pass, whichever method proposed it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from skillratchet.datasets import Task
from skillratchet.gates.decision import Condition, Decision
from skillratchet.gates.memorising import TrainingText
from skillratchet.records import EditRecord
from skillratchet.settings.harness import EVALS_FOLDER
from skillratchet.skills import SKILL_MD, Fate, Region, Skill, apply_edit, check_skill
from worker.engine.results import task_scores
from worker.engine.search import Search
from worker.prompts import readable_files

GROWTH_FACTOR, LEAST_GROWTH_CAP = 3, 2000  # tokens
_INSTRUCTIONS = re.compile(r"(?!licen[cs]e|notice|readme|changelog).*\.md", re.IGNORECASE)


class Guards:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._shrinks = search.settings.objective == "shrink"
        self.training = TrainingText(search.train.values())
        self._most_tokens = most_tokens(search.seed)

    def apply(
        self,
        parent: Skill,
        edit: EditRecord,
        shown: Iterable[Task],
        protected: Sequence[Region] = (),
    ) -> Skill | None:
        """The edited skill, or None. Either way the edit is given its fate."""
        edited, edit.fate = apply_edit(parent, edit, protected)
        return self.admit(parent, edited, edit, shown) if edit.fate == Fate.applied else None

    def apply_all(
        self,
        skill: Skill,
        edits: Iterable[EditRecord],
        shown: Sequence[Task],
        protected: Sequence[Region] = (),
    ) -> Skill:
        """Each edit on top of those before it, leaving out those that are refused."""
        for edit in edits:
            skill = self.apply(skill, edit, shown, protected) or skill
        return skill

    def admit(
        self, parent: Skill, edited: Skill, edit: EditRecord, shown: Iterable[Task]
    ) -> Skill | None:
        """Like `apply`, for an edit that has been made already."""
        before = "\n".join(open_files(parent).values())
        if closed := self._closed(parent, edited):
            edit.fate, edit.detail = Fate.protected, closed
        elif copied := self.training.copied(edit.content, before, shown):
            edit.fate, edit.detail = "memorises", copied
        elif self._shrinks and edited.tokens >= parent.tokens:
            edit.fate, edit.detail = "not_shorter", "The objective is fewer tokens."
        elif edited.tokens > max(self._most_tokens, parent.tokens):
            edit.fate, edit.detail = "too_long", f"The cap is {self._most_tokens} tokens."
        elif added := _critical(edited) - _critical(parent):
            edit.fate, edit.detail = "unsafe", " ".join(added)
        else:
            edit.fate = Fate.applied
            return edited
        return None

    async def veto(self, decision: Decision, parent: Skill, candidate: Skill) -> Decision:
        """Overturn an acceptance if the candidate breaks a regression task, twice over."""
        search = self._search
        if not decision.accepted or not (size := search.size("regression")):
            return decision
        broken: set[str] | None = None
        for repeat in (0, 1):
            if broken is None or broken:
                measures = await search.measure([parent, candidate], "regression", None, [repeat])
                passed = task_scores(measures, parent.hash, search.settings.metric)
                now = set(search.pairs(measures, parent, candidate).with_losses(passed).broken)
                broken = now if broken is None else broken & now
        detail = f"Breaks {len(broken or ())} of {size} regression tasks in both of two tries."
        condition = Condition(name="Regression split", passed=not broken, detail=detail)
        overturned = {"outcome": "reject", "reason": detail} if broken else {}
        conditions = [*decision.conditions, condition]
        return decision.model_copy(update={"conditions": conditions, **overturned})

    def _closed(self, parent: Skill, edited: Skill) -> str | None:
        changed = changed_files(parent, edited)
        if any(path.startswith(EVALS_FOLDER) for path in changed):
            return f"{EVALS_FOLDER} holds the skill's own tests."
        # What no rollout reads can be cut at no loss of score, and is the author's all the same.
        if self._shrinks and (
            parent.front_matter.fields != edited.front_matter.fields
            or not all(map(_INSTRUCTIONS.fullmatch, changed))
        ):
            return "Shrinking changes only the body and the Markdown references."
        return None


def most_tokens(seed: Skill) -> int:
    return max(GROWTH_FACTOR * seed.tokens, LEAST_GROWTH_CAP)


def open_files(skill: Skill) -> dict[str, str]:
    """The text that an optimizer may read."""
    return {SKILL_MD: skill.text} | readable_files(skill)


def changed_files(before: Skill, after: Skill) -> list[str]:
    paths = sorted(before.files.keys() | after.files.keys())
    return [path for path in paths if before.files.get(path) != after.files.get(path)]


def _critical(skill: Skill) -> Counter[str]:
    findings = check_skill(skill)
    return Counter(f"{f.path}: {f.message}" for f in findings if f.severity == "critical")
