"""The archive that a meta-agent works on. Only its tools write to it."""

from skillratchet.errors import BadInputError
from skillratchet.gates.pairs import Pairs
from skillratchet.search_tree import SEED, Node, SearchTree
from skillratchet.settings.run import RunSettings


class State(SearchTree):
    seed: str
    scores: dict[str, dict[str, float]] = {}  # on val, by name and task; never shown to a model
    lapses: list[str] = []  # why the latest iterations ended without a choice

    @property
    def parent(self) -> str:
        return self.choices[-1].chosen if self.choices else SEED

    @property
    def versions(self) -> dict[str, str]:
        return {SEED: self.seed} | {name: node.version for name, node in self.nodes.items()}

    @property
    def spent(self) -> int:
        """A fix that the reviewer asked for is free."""
        return sum(node.fixes is None for node in self.nodes.values())

    def name_of(self, version: str) -> str | None:
        return next((name for name, known in self.versions.items() if known == version), None)

    def candidate(self, name: str) -> Node:
        if name not in self.nodes:
            known = ", ".join(self.nodes) or "none"
            raise BadInputError(f"there is no candidate {name[:40]!r}. There are: {known}.")
        return self.nodes[name]

    def pairs(self, before: str, after: str, settings: RunSettings) -> Pairs:
        old, new = (self.scores.get(name, {}) for name in (before, after))
        return Pairs.of(old, new, settings.bounded, settings.timed)
