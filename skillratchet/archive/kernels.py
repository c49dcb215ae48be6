"""Benches, and the builds that travel from the worker that made them to the one with the card."""

import shutil
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete

from skillratchet.archive import workers
from skillratchet.archive.database import wake_after_commit
from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.sql import insert_new
from skillratchet.archive.tables import Bench, Build, Json, Trial, utc_now
from skillratchet.kernels import BUILD, kernel_trial
from skillratchet.settings.kernel import Device, KernelPolicy

BUILDS_KEPT = timedelta(days=3)


def default_device(scope: Scope) -> Device:
    """A command's own worker starts after its run is submitted, on this same machine."""
    if not (fleet := workers.fleet(scope.session)):
        return "cuda" if shutil.which("nvidia-smi") else "cpu"
    return "cuda" if any(card.device == "cuda" for each in fleet for card in each.cards) else "cpu"


def submit(
    scope: Scope,
    problem: tuple[str, str],
    solutions: Sequence[tuple[str, str]],
    policy: KernelPolicy,
    created_by: str,
) -> Bench:
    """The problem and each solution are a name and a source."""
    policy = policy.model_copy(update={"device": policy.device or default_device(scope)})
    title, source = problem
    bench = Bench(
        problem=title,
        policy=policy.model_dump(),
        created_by=created_by,
    )
    for position, (name, solution) in enumerate(solutions):
        payload, needs = kernel_trial(source, solution, policy)
        work = {
            "queue": "trials",
            "kind": BUILD,
            "payload": payload | {"name": name},
            "needs": needs,
        }
        bench.trials.append(Trial(project_id=scope.project_id, key=f"{position:04}", **work))
    wake_after_commit(scope.session, "trials", len(solutions))
    return scope.add(bench)


def get(scope: Scope, id: str) -> Bench:
    return scope.get(Bench, f"bench {id!r}", Bench.id == id)


def page(scope: Scope, window: Window) -> Page[Bench]:
    return scope.page(scope.select(Bench), window, Bench.created_at.desc())


def find_build(scope: Scope, key: str) -> Json | None:
    found = scope.find(Build, Build.key == key)
    return found.product if found else None


def keep_build(scope: Scope, key: str, product: Json) -> None:
    old = delete(Build).where(Build.created_at < utc_now() - BUILDS_KEPT)
    scope.session.connection().execute(old)
    row = {"project_id": scope.project_id, "key": key, "product": product}
    insert_new(scope.session, Build, [row])
