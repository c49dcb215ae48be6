"""Every page that a link leads to, with markup in all that people and models write."""

import csv
import io
import re
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from sqlalchemy import event

from tests.support import on_both_databases, routing
from tests.support.browser import links_in, logged_in

pytestmark = pytest.mark.usefixtures("direct")

MARKUP = "<x-evil a='1'>\"{{7*191}}"


def hostile_run(lab, models):
    def respond(call):
        reply = routing.respond(call)
        if call.model == "optimizer":
            return reply.replace('"op"', '"reason": "<x-evil>", "op"')
        return MARKUP if reply == routing.DEFAULT and "refunds" not in call.last else reply

    models.respond, file = respond, io.StringIO()
    header, *rows = csv.reader(io.StringIO(routing.tasks_csv()))
    tasks = [[id + MARKUP, text + MARKUP, *rest] for id, text, *rest in rows]
    csv.writer(file).writerows([header, *tasks])
    text = f"{routing.SKILL}\n{MARKUP} [a](javascript:alert(1)) ![b](http://example.test/b.png)\n"
    skill = lab.upload_skill(text.replace("Routes", "<x-evil> Routes"))["id"]
    dataset = lab.upload_dataset(file.getvalue(), "<x-evil>.csv")["id"]
    run = lab.finish(skill=skill, dataset=dataset, harness={"choices": "none"})
    lab.post(f"/runs/{run['id']}/comments", json={"text": MARKUP})
    lab.request("PUT", f"/runs/{run['id']}/tags", json={"tags": [MARKUP]})
    seed = {"version": run["seed_version"], "note": MARKUP, "despite_concerns": True}
    lab.post(f"/skills/{skill}/releases", json=seed)
    return run


def kind_of(url):
    parts = urlsplit(url)
    return re.sub(r"[0-9a-f]{12,}|\d+", "*", parts.path), *sorted(parse_qs(parts.query))


@on_both_databases
def test_no_link_is_broken_and_markup_stays_text(lab, models):
    run, visitor = hostile_run(lab, models), logged_in(lab)
    assert run["verdict"] == "improved"
    todo, kinds, escaped = [f"/p/{lab.project_id}/runs"], set(), 0
    for url in todo:
        if kind_of(url) in kinds:
            continue
        kinds.add(kind_of(url))
        response = visitor.get(url)
        assert response.status_code == 200, url
        assert "script-src 'self';" in response.headers["content-security-policy"]
        if "html" in response.headers["content-type"]:
            live = re.search(
                r'<x-evil|href="javascript|<img src="http|\b1337\b| style=', response.text
            )
            assert not live, url
            escaped += "&lt;x-evil" in response.text
            todo += sorted(urljoin(str(response.url), link) for link in links_in(response.text))
    pages = {path.rstrip("/*").rpartition("/")[2] for path, *_ in kinds}
    assert {"steps", "trace", "tasks", "release", "diff", "new", "report.html"} <= pages
    assert escaped > 10


def test_a_report_needs_nothing_but_itself(lab):
    run = lab.finish()
    report = lab.request("GET", f"/runs/{run['id']}/report.html").text
    assert run["headline"] in report and "answer birch" in report
    assert not re.search(r'<script|<link|src=|href="[^#]', report)


def test_more_runs_take_no_more_queries(lab):
    run, visitor, queries = lab.finish(), logged_in(lab), []
    event.listen(lab.archive.engine, "before_cursor_execute", lambda *_: queries.append(1))

    def count(path):
        queries.clear()
        visitor.read(f"/p/{lab.project_id}{path}")
        return len(queries)

    skill, dataset = run["settings"]["skill"], run["settings"]["dataset"]
    paths = (
        "/runs",
        "/skills",
        "/datasets",
        "/activity",
        f"/skills/{skill}",
        f"/datasets/{dataset}",
    )
    before = [count(path) for path in paths]
    for number in range(3):
        lab.upload_skill("Be brief.", f"other-{number}.md")
        lab.upload_dataset(routing.tasks_csv(train=20 + number))
        lab.finish(seed=number, max_rollouts=5)
    assert [count(path) for path in paths] == before


def test_a_live_page_gets_its_meters_until_the_run_moves_on(lab):
    run, visitor = lab.start(), logged_in(lab)
    path = f"/p/{lab.project_id}/runs/{run['id']}"
    poll = re.search(r'id="pulse"[^>]*hx-get="([^"]+)"', visitor.read(path))[1]
    quiet = visitor.get(poll)
    assert "No worker serves the runs queue" in quiet.text and "<h1" not in quiet.text
    for move, status in [("pause", "paused"), ("resume", "queued"), ("cancel", "cancelled")]:
        visitor.submit(f"{path}/{move}")
        assert lab.run(run)["status"] == status
    moved = visitor.get(poll)
    assert moved.headers["HX-Retarget"] == "#live" and "hx-trigger" not in moved.text


def test_saving_a_connection_keeps_its_key_and_prices(lab, models):
    visitor, path = logged_in(lab), f"/p/{lab.project_id}/connections"
    fields = {"name": "paid", "provider": "openai-compatible", "base_url": models.url}
    fields |= {"1.model": "m.1", "1.input_per_million": "2", "1.output_per_million": "8"}
    assert "sk-hidden" not in visitor.submit(path, **fields, api_key="sk-hidden").text
    id = lab.get("/connections")["items"][-1]["id"]
    visitor.submit(f"{path}/{id}", **fields, api_key="", requests_per_minute="60")
    saved = lab.get(f"/connections/{id}")
    assert saved["has_key"] and saved["requests_per_minute"] == 60
    assert saved["prices"]["m.1"]["output_per_million"] == 8
    unnamed = fields | {"1.model": ""}
    assert visitor.post(f"{path}/{id}", data=unnamed).status_code == 422
