"""What changed between two versions, by file, line and word."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal

from pydantic import BaseModel

from skillratchet.skills.alignment import Change, changes
from skillratchet.skills.skill import Skill, SkillFile
from skillratchet.skills.text import CJK

CONTEXT_LINES = 3

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(rf"[^\W{CJK}]+|[ \t]+|.", re.DOTALL)
_MAX_MARKED_CHARACTERS = 50_000
_SIGNS = {"context": " ", "removed": "-", "added": "+"}


class Piece(BaseModel):
    text: str
    changed: bool = False


class DiffLine(BaseModel):
    """Its pieces join to its text. None is marked unless the other side has similar lines."""

    kind: Literal["context", "added", "removed"]
    old_number: int | None = None
    new_number: int | None = None
    text: str
    pieces: list[Piece]
    has_newline: bool = True


class Hunk(BaseModel):
    header: str
    lines: list[DiffLine]


class FileDiff(BaseModel):
    path: str
    status: Literal["added", "removed", "modified"]
    binary: bool = False
    old_mode: int | None = None
    new_mode: int | None = None
    hunks: list[Hunk]


def diff_skills(old: Skill, new: Skill) -> list[FileDiff]:
    """One entry for each file that differs, in the order of their paths."""
    return [
        _diff_file(path, old.files.get(path), new.files.get(path))
        for path in sorted({*old.files, *new.files})
        if old.files.get(path) != new.files.get(path)
    ]


def unified_diff(old: Skill, new: Skill) -> str:
    """The same changes in git's patch format. Binary files are only named."""
    return "".join(f"{line}\n" for file in diff_skills(old, new) for line in _patch(file))


def _diff_file(path: str, old: SkillFile | None, new: SkillFile | None) -> FileDiff:
    before, after = (file.text if file else "" for file in (old, new))
    hunks = []
    if before is not None and after is not None:
        a, b = _LINE.findall(before), _LINE.findall(after)
        hunks = [_hunk(a, b, group) for group in _nearby(changes(a, b))]
    return FileDiff(
        path=path,
        status="modified" if old and new else "removed" if old else "added",
        binary=before is None or after is None,
        old_mode=old.mode if old else None,
        new_mode=new.mode if new else None,
        hunks=hunks,
    )


def _nearby(found: list[Change]) -> list[list[Change]]:
    groups: list[list[Change]] = []
    for change in found:
        if not groups or change.old_start - groups[-1][-1].old_end > 2 * CONTEXT_LINES:
            groups.append([])
        groups[-1].append(change)
    return groups


def _hunk(a: list[str], b: list[str], group: list[Change]) -> Hunk:
    lead = min(CONTEXT_LINES, group[0].old_start)
    trail = min(CONTEXT_LINES, len(a) - group[-1].old_end)
    i, j = first_i, first_j = group[0].old_start - lead, group[0].new_start - lead
    lines: list[DiffLine] = []
    for change in group:
        lines += _context(a[i : change.old_start], i, j)
        lines += _changed(a, b, change)
        i, j = change.old_end, change.new_end
    lines += _context(a[i : i + trail], i, j)
    header = f"@@ -{_range(first_i, i + trail)} +{_range(first_j, j + trail)} @@"
    return Hunk(header=header, lines=lines)


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _context(lines: list[str], i: int, j: int) -> Iterator[DiffLine]:
    for offset, line in enumerate(lines, 1):
        yield _line([(line, False)], i + offset, j + offset)


def _changed(a: list[str], b: list[str], change: Change) -> Iterator[DiffLine]:
    removed, added = _marked(
        a[change.old_start : change.old_end], b[change.new_start : change.new_end]
    )
    for number, words in enumerate(removed, change.old_start + 1):
        yield _line(words, number, None)
    for number, words in enumerate(added, change.new_start + 1):
        yield _line(words, None, number)


_Words = list[tuple[str, bool]]


def _marked(removed: list[str], added: list[str]) -> tuple[list[_Words], list[_Words]]:
    """Each line as words, with a mark on those that the other side lacks."""
    if removed and added and sum(map(len, removed + added)) <= _MAX_MARKED_CHARACTERS:
        a, b = _WORD.findall("".join(removed)), _WORD.findall("".join(added))
        found = changes(a, b)
        gone = {i for change in found for i in range(change.old_start, change.old_end)}
        come = {j for change in found for j in range(change.new_start, change.new_end)}
        if any(word.isalnum() and i not in gone for i, word in enumerate(a)):
            return _by_line(a, gone), _by_line(b, come)
    return [[(line, False)] for line in removed], [[(line, False)] for line in added]


def _by_line(words: Sequence[str], marked: set[int]) -> list[_Words]:
    lines: list[_Words] = [[]]
    for index, word in enumerate(words):
        between_marks = word == " " and index - 1 in marked and index + 1 in marked
        lines[-1].append((word, index in marked or between_marks))
        if word == "\n":
            lines.append([])
    return [line for line in lines if line]


def _line(words: _Words, old_number: int | None, new_number: int | None) -> DiffLine:
    runs = [
        ("".join(word for word, _ in run).removesuffix("\n"), changed)
        for changed, run in groupby(words, key=lambda word: word[1])
    ]
    return DiffLine(
        kind="context" if old_number and new_number else "removed" if old_number else "added",
        old_number=old_number,
        new_number=new_number,
        text="".join(text for text, _ in runs),
        pieces=[Piece(text=text, changed=changed) for text, changed in runs if text],
        has_newline=words[-1][0].endswith("\n"),
    )


def _patch(file: FileDiff) -> Iterator[str]:
    yield f"diff --git a/{file.path} b/{file.path}"
    yield from _modes(file)
    old = f"a/{file.path}" if file.old_mode else "/dev/null"
    new = f"b/{file.path}" if file.new_mode else "/dev/null"
    if file.binary:
        yield f"Binary files {old} and {new} differ"
    elif file.hunks:
        yield f"--- {old}\n+++ {new}"
    for hunk in file.hunks:
        yield hunk.header
        for line in hunk.lines:
            yield _SIGNS[line.kind] + line.text
            if not line.has_newline:
                yield "\\ No newline at end of file"


def _modes(file: FileDiff) -> Iterator[str]:
    if file.old_mode is None:
        yield f"new file mode 100{file.new_mode:o}"
    elif file.new_mode is None:
        yield f"deleted file mode 100{file.old_mode:o}"
    elif file.old_mode != file.new_mode:
        yield f"old mode 100{file.old_mode:o}\nnew mode 100{file.new_mode:o}"
