import json
import logging
from io import StringIO

import pytest
from sqlalchemy import text

from skillratchet import logs
from skillratchet.archive.migrate import migrate
from skillratchet.errors import BadInputError
from tests.support.browser import Visitor, login_path


@pytest.fixture
def lines(caplog):
    handler = logging.StreamHandler(StringIO())
    handler.setFormatter(logs.Formatter(as_json=True))
    for package in logs.OUR_PACKAGES:
        caplog.set_level(logging.INFO, package)
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in handler.stream.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def test_a_workers_lines_name_their_run_and_step(lab, lines):
    run = lab.finish()
    worked = [line for line in lines() if line["logger"].startswith("worker")]
    assert {(line["project"], line["run"]) for line in worked} == {(lab.project_id, run["id"])}
    committed = [line["step"] for line in worked if line["message"] == "Committed the step."]
    assert committed == list(range(run["steps"] + 1))  # the pilot is step 0
    assert worked[-1]["status"] == "finished"


def test_requests_are_logged_without_their_secrets(lab, lines):
    link = login_path(lab)
    Visitor(lab).get(link, follow_redirects=False)
    lab.request("GET", "/runs/none", params={"q": "private"})
    told = [(line["message"], line["status"]) for line in lines()]
    assert told == [("GET /login/SECRET", 303), ("GET /api/v1/runs/none", 404)]


@pytest.mark.parametrize("as_json", [True, False])
def test_a_message_stays_on_its_line(as_json):
    record = logging.makeLogRecord({"name": "worker", "msg": "one\ntwo \x1b[2J"})
    with logs.about(run="r1", step=3):
        line = logs.Formatter(as_json).format(record)
    assert line.isprintable()
    assert json.loads(line)["step"] == 3 if as_json else "run=r1 step=3 one\\ntwo" in line


def test_an_archive_of_a_later_release_is_not_ready_and_not_opened(lab):
    by_name = {"Host": "web"}  # as a load balancer asks
    assert lab.http.get("/readyz", headers=by_name).json() == {"status": "ok"}
    with lab.archive.session(write=True) as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert [lab.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    with pytest.raises(BadInputError, match="later release"):
        migrate(lab.archive)
