"""Testing a connection with one call. The web process calls no model, so a worker does it."""

import asyncio
from time import monotonic

from skillratchet.archive import Archive
from skillratchet.archive.tables import Json
from worker.engine import roles
from worker.engine.context import PROBE_TOKENS
from worker.engine.signals import Fault
from worker.models import Message, ModelError, Request
from worker.prompts import render

PATIENCE_SECONDS = 30


async def greet(archive: Archive, project_id: str, name: str) -> Json:
    with archive.scope(project_id) as scope:
        connected = roles.connect(scope, archive, name, 1, lambda _: None)
    greeting = Request(
        messages=(Message(role="user", content=render("probe")),), max_tokens=PROBE_TOKENS
    )
    try:
        await connected.model.ready()
        began = monotonic()
        reply = await asyncio.wait_for(connected.model.complete(greeting), PATIENCE_SECONDS)
    except ModelError as error:
        raise Fault(error.kind, str(error)) from None
    except TimeoutError:
        raise Fault("unavailable", f"No answer came in {PATIENCE_SECONDS} seconds.") from None
    finally:
        await connected.model.aclose()
    return {"reply": reply.text, "seconds": monotonic() - began, "usd": connected.usd(reply)}
