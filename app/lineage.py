"""Versions as a tree that stays readable when it is a hundred generations deep."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

MOST_INDENTS = 4


@dataclass
class Node:
    version: str
    branches: list[list["Node"]] = field(default_factory=list)


def chains(parents: Mapping[str, str | None], favourite: str) -> list[list[Node]]:
    """Lines of descent, from parents listed oldest first.

    A line goes on towards `favourite`, or else to the youngest child. Other children branch off.
    """
    children: dict[str | None, list[str]] = defaultdict(list)
    favoured: dict[str | None, bool] = {favourite: True}
    seen: set[str] = set()
    for version, parent in parents.items():
        children[parent if parent in seen else None].append(version)
        seen.add(version)
    for version, parent in reversed(list(parents.items())):
        favoured[parent] = favoured.get(parent, False) or favoured.get(version, False)
    lines: list[list[Node]] = []
    todo: list[tuple[str | None, int, list[list[Node]]]] = [
        (root, 0, lines) for root in children[None]
    ]
    for start, depth, siblings in todo:
        line: list[Node] = []
        siblings.append(line)
        while start:
            line.append(node := Node(start))
            others = sorted(children[start], key=lambda child: favoured.get(child, False))
            start = others.pop() if others else None
            holder = node.branches if depth < MOST_INDENTS else siblings
            todo += [(other, depth + 1, holder) for other in others]
    return lines
