"""Ways to propose and gate edits. A new method is a module and a line here."""

from collections.abc import Awaitable, Callable

from skillratchet.settings.methods import Method
from worker.engine.search import Search
from worker.methods import ratchet

METHODS: dict[Method, Callable[[Search], Awaitable[str]]] = {"ratchet": ratchet.optimize}
