"""Whether an edit copies a task instead of stating a rule."""

from collections import Counter
from collections.abc import Iterable, Mapping

import regex

from skillratchet.datasets import Task

QUOTED_WORDS = 8  # a run of this many words from a task is a quotation
SHORTEST_INPUT = 4  # words; a shorter input may be just the term that a rule is about
SHORTEST_NAME = 4  # characters; shorter ids and answers turn up in honest rules by chance

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+")


class TrainingText:
    """What is particular to single train tasks. Text that several share is a convention."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._tasks = list(tasks)
        self._answers = Counter(_words(a) for task in self._tasks for a in set(task.answers))

    def copied(self, added: str, before: str, shown: Iterable[Task]) -> str | None:
        """What `added` takes from one of the shown tasks that `before` did not already hold."""
        new, old = _words(added), _words(before)
        for task in shown:
            for phrase, what in self._particulars(task, new).items():
                if phrase not in old:
                    return f"It repeats {what} of task {task.id}."
        return None

    def _particulars(self, task: Task, text: str) -> Mapping[str, str]:
        found = {}
        if _is_name(task.id) and not task.id.isalpha() and _words(task.id) in text:
            found[_words(task.id)] = "the id"
        for answer in filter(_is_name, task.answers):
            if self._answers[_words(answer)] == 1 and _words(answer) in text:
                found[_words(answer)] = "the answer"
        words = _words(task.input).split()
        length = min(len(words), QUOTED_WORDS)
        for start in range(len(words) - length + 1 if length >= SHORTEST_INPUT else 0):
            phrase = f" {' '.join(words[start : start + length])} "
            if phrase in text and not self._is_shared(phrase):
                found[phrase] = "the wording"
        return found

    def _is_shared(self, phrase: str) -> bool:
        holders = (task for task in self._tasks if phrase in _words(task.input))
        return all(next(holders, None) for _ in range(3))


def _is_name(text: str) -> bool:
    return len(_words(text).replace(" ", "")) >= SHORTEST_NAME


def _words(text: str) -> str:
    """Padded with spaces, so that `in` matches whole words."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "
