"""What every client of the REST API relies on."""

import pytest

from tests.support import routing
from tests.support.model_server import Refusal


def refusal(response, status):
    assert response.headers["content-type"] == "application/problem+json"
    assert response.status_code == response.json()["status"] == status
    return response.json()["detail"]


def test_a_request_sent_twice_starts_one_run(lab):
    body, headers = lab.run_request(), {"Idempotency-Key": "once"}
    first, again = (lab.post("/runs", json=body, headers=headers) for _ in range(2))
    assert first["id"] == again["id"]
    assert sum("started" in event["action"] for event in lab.get("/events")["items"]) == 1
    other = lab.request("POST", "/runs", json=body | {"seed": 1}, headers=headers)
    assert "another request" in refusal(other, 409)
    assert lab.get("/runs")["total"] == 1


def test_paging_skips_and_repeats_nothing(lab):
    path, offset, seen = f"/datasets/{lab.upload_dataset()['id']}/tasks", 0, []
    while offset is not None:
        page = lab.get(path, limit=25, offset=offset)
        seen += [task["id"] for task in page["items"]]
        offset = page["next_offset"]
    assert len(seen) == len(set(seen)) == page["total"] == 60
    assert "limit" in refusal(lab.request("GET", path, params={"limit": 0}), 422)


def test_refusals_name_their_cause_and_never_a_key(lab):
    typo = lab.request("POST", "/runs", json=lab.run_request(max_rolouts=5))
    assert refusal(typo, 422) == "max_rolouts: unknown key"
    leaky = lab.request("POST", "/connections", json={"name": "x", "apikey": "sk-secret"})
    assert "sk-secret" not in refusal(leaky, 422)
    assert "q: " in refusal(lab.request("GET", "/runs", params={"q": "x" * 201}), 422)
    assert "nope" in refusal(lab.request("GET", "/runs/nope"), 404)
    refusal(lab.request("GET", "/no-such-path"), 404)
    refusal(lab.request("POST", "/runs", content=b"{not json"), 422)
    refusal(lab.http.get("/api/v1/runs"), 401)


@pytest.mark.parametrize(
    ("path", "name", "content"),
    [("/datasets", "t.csv", b"input,expected\na,b\nc,\n"), ("/skills", "s.zip", b"not a zip")],
)
def test_a_bad_file_stores_nothing(lab, path, name, content):
    events = lab.get("/events")["total"]
    refusal(lab.request("POST", path, files={"file": (name, content)}), 422)
    assert (lab.get(path)["total"], lab.get("/events")["total"]) == (0, events)


@pytest.mark.parametrize(
    ("path", "known", "length", "status"),
    [
        ("/api/v1/datasets", False, 10**6, 401),
        ("/api/v1/runs", False, None, 401),
        ("/p/any/skills", False, 10**6, 303),
        ("/api/v1/datasets", True, 10**9, 413),
    ],
)
def test_a_body_from_a_stranger_or_over_the_limit_is_never_read(lab, path, known, length, status):
    read = []

    def body():
        read.append(True)
        yield b"--x--"

    headers = {"Content-Type": "multipart/form-data; boundary=x", "Sec-Fetch-Site": "same-origin"}
    headers |= {"Authorization": f"Bearer {lab.token if known else 'wrong'}"}
    headers |= {"Content-Length": str(length)} if length else {}
    response = lab.http.post(path, content=body(), headers=headers, follow_redirects=False)
    assert (response.status_code, read) == (status, [])
    assert status != 413 or "200 MB" in refusal(response, 413)


def test_a_preview_stores_nothing(lab):
    preview = lab.post("/datasets/preview", files={"file": ("t.csv", routing.tasks_csv())})
    assert preview["summary"]["splits"] == {"train": 16, "val": 12, "test": 32}
    assert lab.get("/datasets")["total"] == 0


def test_a_key_is_used_but_never_shown_or_stored_as_it_is(lab, models):
    connection = lab.connect(models.url, "keyed", api_key="sk-very-secret")
    tests = f"/connections/{connection['id']}/tests"
    test = lab.post(tests, json={"model": "target"})
    assert test["status"] == "unserved"
    lab.work()
    assert lab.get(f"{tests}/{test['id']}")["status"] == "passed"
    assert [call.key for call in models.answered] == ["sk-very-secret"]

    models.respond = lambda call: Refusal(401, f"Wrong key {call.key}")
    test = lab.post(tests, json={"model": "target"})
    lab.work()
    failed = lab.get(f"{tests}/{test['id']}")
    assert failed["status"] == "failed"
    assert "sk-very-secret" not in f"{failed}{lab.get('/connections')}{lab.get('/events')}"
    stored = b"".join(file.read_bytes() for file in lab.archive.config.home.glob("archive.db*"))
    assert b"sk-very-secret" not in stored


def test_an_edit_keeps_the_files_line_ends_and_the_skills_name(lab):
    skill = lab.upload_skill()
    path, edit = f"/skills/{skill['id']}/versions", {"parent": skill["version"]}
    from_a_form = f"{routing.SKILL}退款交给 amber。\n".replace("\n", "\r\n")
    version = lab.post(path, json=edit | {"content": from_a_form})["version"]
    stored = lab.get(f"/versions/{version}")
    assert stored["parent"] == skill["version"]
    assert stored["files"][0]["text"] == f"{routing.SKILL}退款交给 amber。\n"
    renamed = edit | {"content": routing.SKILL.replace("router", "other")}
    assert "name: router" in refusal(lab.request("POST", path, json=renamed), 422)
    refusal(lab.request("POST", path, json=edit | {"path": "../x", "content": "x"}), 422)


def test_an_example_can_be_run_as_it_comes(lab):
    assert "support-routing" in [example["name"] for example in lab.get("/examples")["items"]]
    body = lab.post("/examples/support-routing")
    assert lab.post("/runs/estimate", json=body)["report"]["estimate"]["test_rollouts"] > 0
    refusal(lab.request("POST", "/examples/unknown"), 404)
