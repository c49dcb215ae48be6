"""A good score deploys nothing; a named person does."""

from contextlib import nullcontext

import pytest
from typer.testing import CliRunner

from skillratchet.cli import hosting
from skillratchet.cli.client import Client
from skillratchet.cli.main import app
from skillratchet.skills import load_skill, read_skill
from tests.support import on_both_databases, routing
from tests.support.browser import person, served

pytestmark = pytest.mark.usefixtures("direct")


def served_version(lab):
    zipped = lab.request("GET", "/released/router/skill.zip").content
    return load_skill("skill.zip", zipped).hash


def release_uploads(lab, *rules):
    skills = [lab.upload_skill(routing.SKILL + rule) for rule in rules]
    path = f"/skills/{skills[0]['id']}/releases"
    for skill in skills:
        lab.post(path, json={"version": skill["version"], "despite_concerns": True})
    return path, [skill["version"] for skill in skills]


@on_both_databases
def test_an_improved_version_is_served_only_once_someone_approves(lab):
    run = lab.finish()
    skill, best = f"/skills/{run['settings']['skill']}", run["best_version"]
    assert lab.request("GET", "/released/router").status_code == 404
    review = lab.get(f"{skill}/review", version=best)
    assert (review["concerns"], len(review["fixed"]), review["broken"]) == ([], 24, [])
    assert review["rollout_tokens"]["after"] > review["rollout_tokens"]["before"]
    made = person(lab, "Ada", "member").api.post(f"{skill}/releases", json={"version": best})
    assert (made["approved_by"], made["run_id"]) == ("Ada (laptop)", run["id"])
    assert served_version(lab) == best

    borrowed = {"version": run["seed_version"], "run": run["id"]}
    assert lab.request("POST", f"{skill}/releases", json=borrowed).status_code == 422


def test_an_untested_or_unsafe_version_needs_its_concerns_accepted(lab):
    skill = lab.upload_skill(routing.SKILL + "\n```sh\nrm -rf /\n```\n")
    path, body = f"/skills/{skill['id']}/releases", {"version": skill["version"]}
    refused = lab.request("POST", path, json=body)
    assert refused.status_code == 409
    assert "No run" in refused.text and "Critical" in refused.text
    lab.post(path, json=body | {"despite_concerns": True})
    assert "despite this" in lab.get("/events")["items"][0]["action"]


@on_both_databases
def test_rolling_back_twice_goes_further_back_and_a_double_click_does_not(lab):
    path, (first, second, _) = release_uploads(lab, "a", "b", "c")
    assert lab.post(f"{path}/3/rollback")["version"] == second
    assert lab.request("POST", f"{path}/3/rollback").status_code == 409
    assert lab.post(f"{path}/4/rollback")["version"] == first == served_version(lab)
    assert lab.request("POST", f"{path}/5/rollback").status_code == 409


@pytest.mark.parametrize("own_work", [False, True])
def test_pull_leaves_exactly_the_release_and_loses_nothing(lab, tmp_path, monkeypatch, own_work):
    _, [version] = release_uploads(lab, "a")
    into, home = tmp_path / "skills", tmp_path / "data"
    if own_work:
        (into / "router").mkdir(parents=True)
        (into / "router" / "notes.md").write_text("mine")
    monkeypatch.setenv("SKILLRATCHET_HOME", str(home))
    with served(lab) as url:
        monkeypatch.setattr(hosting, "service", lambda: nullcontext(Client(url, lab.token)))
        for _ in range(2):
            assert CliRunner().invoke(app, ["pull", "router", "--into", str(into)]).exit_code == 0
    assert [folder.name for folder in into.iterdir()] == ["router"]
    assert read_skill(into / "router").hash == version
    assert [file.read_text() for file in home.rglob("*.md")] == ["mine"] * own_work
