"""Which parts of two sequences differ, in time that grows in step with their length."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel, Postfix, Prefix

# An exact alignment takes a bit for each pair of items, so larger inputs are cut up first.
_MAX_PAIRS = 100_000_000


class Change(NamedTuple):
    """old[old_start:old_end] became new[new_start:new_end]."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def changes(old: Sequence[str], new: Sequence[str]) -> list[Change]:
    numbers: dict[str, int] = {}
    a, b = ([numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new))
    anchors = _anchors(a, b) if len(a) * len(b) > _MAX_PAIRS else []
    found = []
    i = j = 0
    for next_i, next_j in [*anchors, (len(a), len(b))]:
        if (left := a[i:next_i]) != (right := b[j:next_j]):
            found += [Change(i + p, i + q, j + r, j + s) for p, q, r, s in _between(left, right)]
        i, j = next_i + 1, next_j + 1
    return found


def _between(a: list[int], b: list[int]) -> Iterator[Change]:
    head = Prefix.similarity(a, b)
    tail = Postfix.similarity(a[head:], b[head:])
    if (len(a) - head - tail) * (len(b) - head - tail) > _MAX_PAIRS:
        yield Change(head, len(a) - tail, head, len(b) - tail)
        return
    i = j = 0
    for block in Indel.editops(a, b).as_matching_blocks():
        if (i, j) != (block.a, block.b):
            yield Change(i, block.a, j, block.b)
        i, j = block.a + block.size, block.b + block.size


def _anchors(a: list[int], b: list[int]) -> list[tuple[int, int]]:
    """The longest in-order chain of items that occur once on each side, as in patience diff."""
    in_a, in_b = Counter(a), Counter(b)
    place = {item: j for j, item in enumerate(b) if in_a[item] == in_b[item] == 1}
    tops: list[int] = []
    previous: dict[int, int] = {}
    origin = {place[item]: i for i, item in enumerate(a) if item in place}
    for j in origin:
        pile = bisect_left(tops, j)
        previous[j] = tops[pile - 1] if pile else -1
        tops[pile : pile + 1] = [j]
    chain = []
    j = tops[-1] if tops else -1
    while j >= 0:
        chain.append((origin[j], j))
        j = previous[j]
    return chain[::-1]
