"""Skill∞: a run's search tree, an outer loop's inner runs, and sets of optimization tasks."""

from fastapi import APIRouter
from pydantic import BaseModel

from app.api.replies import Listing, listing
from app.dependencies import CallerDep, ScopeDep, WindowDep
from app.run_report import EVERYTHING
from app.run_view import RunView
from skillratchet import meta_skill
from skillratchet.archive import events, inner_runs, optimizations, runs
from skillratchet.archive.optimizations import NewSet, domain_of
from skillratchet.archive.tables import Run
from skillratchet.datasets import Split
from skillratchet.gates.domains import DomainGain
from skillratchet.search_tree import SearchTree

router = APIRouter(tags=["infinity"])


class TreeView(SearchTree):
    test_domains: list[DomainGain] = []  # of an outer loop: its seed against its best version


class InnerRunView(BaseModel):
    task: str
    domain: str
    split: Split
    run: RunView


class OuterLoop(BaseModel):
    """A body for `POST /runs`, but for its models."""

    skill: str
    version: str
    dataset: str
    method: str = "infinity"


@router.get("/runs/{id}/tree")
def get_tree(id: str, scope: ScopeDep) -> TreeView:
    """Each candidate with its proposal, prediction and review, and the agent's choices."""
    run = runs.get(scope, id)
    tree = TreeView.of(runs.steps(scope, run, EVERYTHING).items)
    tree.test_domains = optimizations.domains_on_test(scope, run) if run.verdict else []
    return tree


@router.get("/runs/{id}/inner-runs")
def list_inner_runs(id: str, scope: ScopeDep, window: WindowDep) -> Listing[InnerRunView]:
    """Those that this run started. A cached rollout names its own, as `inner_run`."""
    outer = runs.get(scope, id)
    tasks = optimizations.by_dataset(scope, outer)

    def view(run: Run) -> InnerRunView:
        task = tasks[run.dataset_id]
        return InnerRunView(
            task=task.id, domain=domain_of(task), split=task.split, run=RunView.of(run)
        )

    return listing(inner_runs.page(scope, outer, window), window, view)


@router.get("/optimization-sets/sources")
def list_sources(scope: ScopeDep, window: WindowDep) -> Listing[RunView]:
    """For each dataset, the last finished run that can become an optimization task."""
    return listing(optimizations.sources(scope, window), window, RunView.of)


@router.post("/optimization-sets", status_code=201)
def create_set(body: NewSet, scope: ScopeDep, caller: CallerDep) -> OuterLoop:
    """Store past runs' problems as a dataset, on which the meta-skill can be optimized."""
    dataset, skill = optimizations.store(scope, body), meta_skill.stored(scope)
    events.record(scope, caller.name, f"built {dataset.name}", f"datasets/{dataset.id}")
    version, _ = meta_skill.default_version(scope)
    return OuterLoop(skill=skill.id, version=version, dataset=dataset.id)
