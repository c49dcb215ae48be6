"""One iteration's tools, and the rules that they keep whatever a meta-skill says."""

from pydantic import BaseModel, Field

from skillratchet.errors import BadInputError
from skillratchet.search_tree import SEED, Choice, Node
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.engine.signals import gather
from worker.methods import reviewer
from worker.methods.guards import Guards
from worker.methods.infinity import candidates
from worker.methods.infinity.candidates import Candidates, Draft
from worker.methods.infinity.measuring import Measuring
from worker.methods.infinity.state import State
from worker.prompts import render

SHOWN_ROLLOUTS, SHOWN_CHARACTERS = 6, 12_000


class Nothing(BaseModel):
    pass


class Pick(BaseModel):
    reason: str
    version: str = Field(description="A name, such as v0 or v1.")


class Iteration:
    """A tool refuses by raising BadInputError."""

    def __init__(self, search: Search, state: State) -> None:
        self.search, self.state, self._guards = search, state, Guards(search)
        self.measuring = Measuring(search, state, self._guards)
        self.rollouts: list[Rollout] = []  # the parent's, the weakest first
        self.touched: dict[str, Node] = {}
        self.choice: Choice | None = None
        size = min(search.settings.infinity.batch, len(search.train))
        self._batch = search.random.sample(list(search.train.values()), size)

    @property
    def candidates_left(self) -> int:
        return self.search.settings.infinity.max_candidates - self.state.spent

    async def inspect_archive(self, _: Nothing) -> str:
        return render("infinity/archive", state=self.state, left=self.candidates_left)

    async def roll_out(self, _: Nothing) -> str:
        search, name, first = self.search, self.state.parent, not self.rollouts
        skill, metric = self.measuring.skill(name), search.settings.metric
        rollouts = await search.roll_out([skill], self._batch)
        if not rollouts:
            raise BadInputError("every rollout ended in an error.")
        self.rollouts = sorted(rollouts, key=lambda rollout: getattr(rollout, metric))
        mean = sum(getattr(rollout, metric) for rollout in rollouts) / len(rollouts)
        summary = f"{name} scores {mean:.3f} on {len(rollouts)} train tasks."
        if first:
            search.note("Roll out", summary)
        shown = {"rollouts": self._weakest, "room": SHOWN_CHARACTERS}
        outer = search.settings.is_outer
        return render("infinity/rolled_out", summary=summary, skill=skill, outer=outer, **shown)

    async def create_candidate(self, draft: Draft) -> str:
        if not self.rollouts:
            raise BadInputError("roll out the parent first.")
        weakest = [rollout.task_id for rollout in self._weakest]
        seen = [rollout.task for rollout in self.rollouts]
        if not {task.id for task in seen} & set(draft.should_improve):
            draft.should_improve = weakest
        node = candidates.create(self.search, self.state, self._guards, draft, seen)
        self.state.nodes[node.name] = self.touched[node.name] = node
        return f"Made {node.name}. Candidates left: {self.candidates_left}."

    async def evaluate(self, asked: Candidates) -> str:
        nodes = self._named(asked)
        await gather(self._evaluate(node) for node in nodes if not node.evaluation)
        return render("infinity/evaluated", nodes=nodes)

    async def review(self, asked: Candidates) -> str:
        """A review is final, so asking again gains nothing."""
        nodes = self._named(asked)
        await gather(self._review(node) for node in nodes if not node.review)
        return render("infinity/reviewed", nodes=nodes)

    async def choose_parent(self, pick: Pick) -> str:
        return self._choose(pick, stops=False)

    async def stop(self, pick: Pick) -> str:
        if not (self.rollouts or self.state.nodes):
            raise BadInputError("you have looked at nothing yet. Roll out the parent first.")
        return self._choose(pick, stops=True)

    def choose_for_the_agent(self, why: str) -> Choice:
        """A candidate that has passed every check, and beats its parent, is not thrown away."""
        gains = {
            name: node.evaluation.comparison.difference
            for name, node in self.touched.items()
            if node.evaluation and not node.obstacle
        }
        winners = [name for name in gains if gains[name] > 0]
        chosen = max(winners, key=gains.__getitem__, default=self.state.parent)
        return Choice(step=self.search.step.number, chosen=chosen, reason=why, by_agent=False)

    @property
    def _weakest(self) -> list[Rollout]:
        failed = [rollout for rollout in self.rollouts if not rollout.passed]
        return (failed or self.rollouts)[:SHOWN_ROLLOUTS]

    def _named(self, asked: Candidates) -> list[Node]:
        return [self.state.candidate(name) for name in dict.fromkeys(asked.candidates)]

    async def _evaluate(self, node: Node) -> None:
        self.touched[node.name] = node
        node.evaluation = await self.measuring.evaluate(node)
        await self.measuring.try_prediction(node)

    async def _review(self, node: Node) -> None:
        self.touched[node.name] = node
        rollouts = await self.measuring.try_prediction(node)
        said = node.proposal.model_dump(exclude={"should_improve"})
        earlier = self.state.nodes[node.fixes].review if node.fixes else None
        case = reviewer.Case(
            parent=self.measuring.skill(node.parent),
            candidate=self.measuring.skill(node.name),
            proposal=[f"{part.replace('_', ' ')}: {text}" for part, text in said.items()],
            evidence=node.prediction.detail if node.prediction else "",
            rollouts=rollouts,
            asked_before=earlier.reason if earlier else None,
        )
        node.review = await reviewer.review(self.search, case)

    def _choose(self, pick: Pick, stops: bool) -> str:
        name = pick.version
        if name != SEED and (obstacle := self.state.candidate(name).obstacle):
            raise BadInputError(f"{name} {obstacle}")
        if not (stops or self.touched) and name == self.state.parent:
            raise BadInputError(f"{name} is the parent already. Make a candidate, or stop.")
        step = self.search.step.number
        self.choice = Choice(step=step, chosen=name, reason=pick.reason, stops=stops)
        return "Done."
