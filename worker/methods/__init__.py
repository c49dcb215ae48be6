"""Ways to propose and gate edits. A new method is a module and a line here."""

from collections.abc import Awaitable, Callable

from skillratchet.settings.methods import Method
from worker.engine.search import Search
from worker.methods import evolver, harnessopt, infinity, lite, ratchet, shrink, skillopt


async def _ratchet(search: Search) -> str:
    shrinks = search.settings.objective == "shrink"
    return await (shrink.optimize if shrinks else ratchet.optimize)(search)


METHODS: dict[Method, Callable[[Search], Awaitable[str]]] = {
    "ratchet": _ratchet,
    "skillopt": skillopt.optimize,
    "lite": lite.optimize,
    "harnessopt": harnessopt.optimize,
    "evolver": evolver.optimize,
    "infinity": infinity.optimize,
}
