"""Made-up examples, which teach labels and formats better than rules do. None copies a task."""

import re
from collections.abc import Collection, Sequence

from pydantic import BaseModel, Field

from skillratchet.batches import chunks
from skillratchet.datasets import Task
from skillratchet.gates.memorising import TrainingText
from skillratchet.records import EditRecord
from skillratchet.skills import Skill, estimate_tokens
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.engine.signals import gather
from worker.methods.guards import most_tokens
from worker.methods.ratchet.groups import answered_directly, is_about_loading, labelled_tasks
from worker.prompts import render

PER_CALL, MOST_INVENTED = 8, 32
MOST_REWORDED, LEAST_PER_LABEL, MOST_PER_LABEL = 80, 2, 12
LONGEST_INPUT, LONGEST_ANSWER = 400, 80  # characters
LABELLED_SHARE = 0.9  # of train. With less, answers that tasks share are coincidence
TASKS_PER_FORM = 8  # on average, or the answers are free text
ROOM_SHARE = 0.9  # of what the skill may still grow by


class Example(BaseModel, frozen=True):
    input: str
    answer: str


# The limits keep a small model from running on. A longer list is no reason to refuse a reply.
class Reworded(BaseModel):
    inputs: list[str] = Field(json_schema_extra={"maxItems": PER_CALL})


class Invented(BaseModel):
    examples: list[Example] = Field(json_schema_extra={"maxItems": PER_CALL})


def form_of(answer: str) -> str:
    """`EUR 12,50` has the form `a 99,99`."""
    return re.sub(r"\d", "9", re.sub(r"[^\W\d]+", "a", answer.strip()))


def has_examples(skill: Skill) -> bool:
    return render("ratchet/examples", heading=True, examples=[]) in skill.text


class Teacher:
    def __init__(self, search: Search, training: TrainingText) -> None:
        self._search, self._training = search, training
        self.labelled = labelled_tasks(search.train.values())
        closed = sum(map(len, self.labelled.values())) >= LABELLED_SHARE * len(search.train)
        self._labels = self.labelled if closed else {}
        answers = [task.expected or "" for task in search.train.values()]
        forms = {form_of(answer) for answer in answers}
        self._forms = forms if len(forms) <= max(len(answers) // TASKS_PER_FORM, 1) else set()

    def can_teach(self, skill: Skill, failure: Rollout) -> bool:
        """A wrong value in the right form is a matter for examples only once they have helped."""
        if not _is_short(failure.task) or not answered_directly(failure):
            return False
        if failure.grade.checks or is_about_loading(failure):
            return False
        if self._labels:
            all_fit = len(self._labels) * LEAST_PER_LABEL <= MOST_REWORDED
            return all_fit and failure.task.expected in self._labels
        misshapen = form_of(failure.grade.answer) not in self._forms
        return bool(self._forms) and (misshapen or has_examples(skill))

    async def write(
        self, skill: Skill, failed: Sequence[Task], hidden: Collection[Task]
    ) -> tuple[EditRecord | None, list[Task]]:
        """One edit, and the tasks that the optimizer saw. It sees none of `hidden`."""
        first, known = not has_examples(skill), {*failed, *hidden}
        # The first examples also draw on tasks that have not run, which costs no rollout.
        others = self._search.train.values() if first else ()
        models = [*failed, *(task for task in others if _is_short(task) and task not in known)]
        if self._labels:
            groups, make = self._by_label(models), self._reword
        else:
            groups, make = chunks(models[:MOST_INVENTED], PER_CALL), self._invent
        made = [example for examples in await gather(map(make, groups)) for example in examples]
        shown = [task for tasks in groups for task in tasks]
        if not (examples := self._usable(skill, made, shown)):
            return None, shown
        edit = EditRecord(
            op="append",
            content=render("ratchet/examples", heading=first, examples=examples),
            reason="Examples that are modelled on train tasks, and copy none.",
            evidence=tuple(task.id for task in (*hidden, *failed)),
        )
        return edit, shown

    def _by_label(self, models: Sequence[Task]) -> list[list[Task]]:
        """Each label has its share, or the model would favour those that the examples name."""
        most, groups = min(MOST_REWORDED // len(self._labels), MOST_PER_LABEL), []
        for label in self._labels:
            groups += chunks([task for task in models if task.expected == label][:most], PER_CALL)
        return groups

    async def _reword(self, tasks: Sequence[Task]) -> list[Example]:
        """A small model hands back about a third as they were. Those it is asked to shorten."""
        texts = await self._ask_to_reword([task.prompt for task in tasks], briefly=False)
        if copies := [text for text in texts if self._training.copied(text, "", tasks)]:
            texts += await self._ask_to_reword(copies, briefly=True)
        return [_example(text, tasks[0].expected or "") for text in texts]

    async def _ask_to_reword(self, texts: Sequence[str], briefly: bool) -> list[str]:
        reply = await self._search.optimizer.ask(
            "ratchet/reword", Reworded, texts=texts, briefly=briefly
        )
        return reply.inputs[: len(texts)] if reply else []

    async def _invent(self, tasks: Sequence[Task]) -> list[Example]:
        count = min(2 * len(tasks), PER_CALL)
        reply = await self._search.optimizer.ask(
            "ratchet/invent", Invented, tasks=tasks, count=count
        )
        made = [_example(each.input, each.answer) for each in reply.examples] if reply else []
        return [each for each in made[:count] if form_of(each.answer) in self._forms]

    def _usable(
        self, skill: Skill, made: Sequence[Example], shown: Collection[Task]
    ) -> list[Example]:
        """Those that are new and fit, shuffled so that no label has the last word."""
        search, usable = self._search, []
        room = ROOM_SHARE * (most_tokens(search.seed) - skill.tokens)
        distinct = list({each.input.casefold(): each for each in made if each.input}.values())
        for example in search.random.sample(distinct, len(distinct)):
            text = render("ratchet/examples", heading=False, examples=[example])
            if text in skill.text or self._training.copied(text, "", shown):
                continue
            if (room := room - estimate_tokens(text)) >= 0:
                usable.append(example)
        return usable


def _is_short(task: Task) -> bool:
    """One brief message with one brief answer, which an example can stand for."""
    more = task.files or task.history or task.follow_ups or task.choices
    brief = len(task.prompt) <= LONGEST_INPUT and 0 < len(task.expected or "") <= LONGEST_ANSWER
    return brief and not more


def _example(text: str, answer: str) -> Example:
    """On one line each, so that neither can pass for the skill's own text."""
    return Example(input=" ".join(text.split()), answer=" ".join(answer.split()))
