"""The record of who did what."""

from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import Event


def record(scope: Scope, actor: str, action: str, subject: str | None = None) -> None:
    scope.add(Event(actor=actor, action=action, subject=subject))


def page(scope: Scope, window: Window) -> Page[Event]:
    return scope.page(scope.select(Event), window, Event.created_at.desc(), Event.id)
