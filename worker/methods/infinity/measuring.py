"""A candidate's numbers: its score on val, the guards on it, and whether its prediction held."""

from skillratchet.gates.decision import Decision
from skillratchet.gates.domains import by_domain, no_domain_worse
from skillratchet.search_tree import SEED, Evaluation, Node, Prediction
from skillratchet.skills import Skill
from worker.engine.results import Rollout, task_scores
from worker.engine.search import Search, Searched
from worker.engine.signals import gather
from worker.methods.guards import Guards
from worker.methods.infinity.state import State


class Measuring:
    def __init__(self, search: Search, state: State, guards: Guards) -> None:
        self._search, self._state, self._guards = search, state, guards
        self._options, self._outer = search.settings.infinity, search.settings.is_outer
        self._repeats = range(self._options.repeats or 1)

    def skill(self, name: str) -> Skill:
        return self._search.version(self._state.versions[name])

    async def evaluate(self, node: Node) -> Evaluation | None:
        """None if every task ended in an error for the candidate or its parent."""
        search, names = self._search, (node.parent, node.name)
        parent, candidate = skills = [self.skill(name) for name in names]
        splits: list[Searched] = ["val", "train"] if self._outer else ["val"]
        on_val, *on_train = await gather(
            search.measure([*skills, *[search.seed] * self._outer], split, None, self._repeats)
            for split in splits
        )
        for name, skill in zip(names, skills, strict=True):
            self._state.scores[name] = task_scores(on_val, skill.hash, search.settings.metric)
        if not (pairs := search.pairs(on_val, parent, candidate)):
            return None
        found = Evaluation(score=pairs.summarize(), comparison=pairs.compare())
        # The seed too, so that small losses in a domain cannot add up.
        for rival in dict.fromkeys((SEED, node.parent)) if on_train else ():
            searched = search.pairs(on_val + on_train[0], self.skill(rival), candidate)
            found.domains = by_domain(searched, search.domains, self._options.domain_tolerance)
            found.guards.append(no_domain_worse(found.domains, {*search.domains.values()}, rival))
        hopeful = Decision(gate="meta-agent", outcome="accept", reason="", split="val")
        found.guards += (await self._guards.veto(hopeful, parent, candidate)).conditions
        return found

    async def try_prediction(self, node: Node) -> list[Rollout]:
        """Give the node its prediction's result, and return the candidate's rollouts behind it."""
        search, ids = self._search, node.proposal.should_improve
        parent, candidate = skills = [self.skill(node.parent), self.skill(node.name)]
        # The tasks were picked for failing in repeat 0, so by luck alone they would do better.
        # Inner runs are too dear to be repeated for that.
        repeats = [repeat + (not self._outer) for repeat in self._repeats]
        tasks = [search.train[id] for id in ids]
        blocks = await gather(
            search.roll_out(skills, tasks, repeat, "checking a prediction") for repeat in repeats
        )
        rollouts = [rollout for block in blocks for rollout in block]
        if pairs := search.pairs(rollouts, parent, candidate):
            detail = (
                f"Of the train tasks that it named, {len(pairs.fixed)} of {len(pairs)} did better "
                f"than with {node.parent}, and {len(pairs.broken)} did worse."
            )
            node.prediction = Prediction(held=pairs.difference > pairs.tie, detail=detail)
        else:
            node.prediction = Prediction(held=None, detail="Its tasks ended in errors.")
        return [rollout for rollout in rollouts if rollout.version == candidate.hash]
