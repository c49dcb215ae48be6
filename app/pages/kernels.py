"""Kernels: submitting a bench, and its timings, errors and sources."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from app.api import kernels as api
from app.dependencies import CallerDep, ScopeDep
from app.pages.screen import PageDep, ScreenDep
from app.pages.settings_form import SettingsForm
from skillratchet.archive import kernels, workers
from skillratchet.settings.kernel import KernelPolicy

router = APIRouter(prefix="/kernels")

FORM = SettingsForm(KernelPolicy)


@router.get("")
def kernels_page(screen: ScreenDep, scope: ScopeDep, window: PageDep) -> Response:
    return screen.show(
        "kernels",
        found=api.list_benches(scope, window),
        window=window,
        inputs=FORM.inputs,
        device=kernels.default_device(scope),
        cards=[card for equipment in workers.fleet(scope.session) for card in equipment.cards],
    )


@router.post("")
def submit(
    body: Annotated[api.NewBench, Form()], screen: ScreenDep, scope: ScopeDep, caller: CallerDep
) -> Response:
    return screen.go(f"/kernels/{api.submit_bench(body, scope, caller).id}")


@router.get("/{id}")
def bench_page(id: str, screen: ScreenDep, scope: ScopeDep, seen: str = "") -> Response:
    """With `seen`, the page asks for news, and is left as it is if there is none."""
    bench = api.get_bench(id, scope)
    state = "".join(
        word[0] for word in (*(s.status for s in bench.solutions), *bench.unserved_queues)
    )
    return (
        Response(status_code=204)
        if seen == state
        else screen.show("bench", bench=bench, state=state)
    )
