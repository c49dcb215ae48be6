"""Templates. Everything that they are given is escaped."""

import json
import re
from datetime import datetime

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from app import charts
from skillratchet.archive.results import state_of
from skillratchet.archive.tables import utc_now
from skillratchet.paths import TEMPLATES
from skillratchet.records import ACTIVE, ENDED
from skillratchet.settings.groups import MOST_RUNS
from skillratchet.settings.team import TEAM_ROLES
from skillratchet.wording import SHARE, SPEEDUP

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
_TONES = {
    "good": "improved accept accept_new_best kept passed released approved faster correct",
    "bad": "worse reject failed critical unsafe memorises lost declined slower",
    "warn": "inconclusive paused awaiting_approval awaiting_review unserved model-labelled "
    "warning error mixed",
    "live": "running queued building measuring",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}


def markdown(text: str) -> Markup:
    """Without raw HTML or images, and with headings that rank below the page's own."""
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the policy would refuse
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def code_spans(text: str) -> Markup:
    """Our messages and help texts set commands in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def p_value(corrected: float) -> str:
    figure = "p < 0.001" if corrected < 0.001 else f"p = {corrected:.2g}"
    return f"{figure}: {'a real difference' if corrected < 0.05 else 'could be luck'}"


def ago(moment: datetime) -> str:
    minutes = int((utc_now() - moment).total_seconds() // 60)
    if not 0 <= minutes < 24 * 60:
        return f"{moment.day} {moment:%b %Y}"
    return (
        f"{minutes // 60} h ago"
        if minutes >= 60
        else f"{minutes} min ago"
        if minutes
        else "just now"
    )


def usd(amount: float | None) -> str:
    if amount is None:
        return "unpriced"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 90 else f"{seconds / 60:,.0f} min"


environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.filters.update(
    ago=ago,
    as_version=lambda version: ("version", version),
    by_short_hash=lambda versions: {version: version[:8] for version in versions},
    code_spans=code_spans,
    p_value=p_value,
    duration=duration,
    markdown=markdown,
    milliseconds=lambda ms: f"{ms:,.0f} ms" if ms >= 100 else f"{ms:.3g} ms",
    times=SPEEDUP.score,
    usd=usd,
    number=lambda value: f"{value:,.0f}",
    counted=lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
    pretty=lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    tone=lambda word: _TONE_OF.get(word, "plain"),
    words=lambda name: str(name).replace("_", " "),
)
environment.globals.update(
    ACTIVE=ACTIVE,
    ENDED=ENDED,
    MOST_RUNS=MOST_RUNS,
    SHARE=SHARE,
    TEAM_ROLES=TEAM_ROLES,
    charts=charts,
    state_of=state_of,
)


def html(template: str, **values: object) -> HTMLResponse:
    text = environment.get_template(f"{template}.html").render(values)
    return HTMLResponse(text.encode(errors="replace"))  # a model may write a lone surrogate


def is_htmx(request: Request) -> bool:
    return "hx-request" in request.headers


def redirect(request: Request, path: str) -> Response:
    if is_htmx(request):
        return Response(headers={"HX-Redirect": path})
    return RedirectResponse(path, 303)
