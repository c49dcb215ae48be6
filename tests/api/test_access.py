"""Every route, for a stranger, a viewer, a member and the admin of another project.

The routes come from the application, so a new one is covered, and closed, unless it is named here.
"""

import re

import pytest
from fastapi.routing import APIRoute

from app import api, pages
from app.dependencies import API
from tests.support.browser import Visitor, other_project, person
from tests.support.kernels import submit

pytestmark = pytest.mark.usefixtures("direct")

PAGES = "/p/{project_id}"
NAMES_A_THING = r"\{(id|version|name)\}"
OWN_TOKENS = re.compile(r"/tokens")
ADMINS_ONLY = re.compile(
    r"/(connections(/\{id\})?|projects.*|members.*|invitations.*|delete|runs/\{id\})$"
)


def routes_of(package, prefix):
    modules = [m for m in vars(package).values() if hasattr(m, "router") and m is not pages.door]
    found = [r for module in modules for r in module.router.routes if isinstance(r, APIRoute)]
    return [(method, prefix + route.path_format) for route in found for method in route.methods]


ROUTES = routes_of(api, API) + routes_of(pages, PAGES)


@pytest.fixture
def world(lab):
    """A value for each part of a path, and a body that would be accepted."""
    run = lab.finish()
    skill, version = run["settings"]["skill"], run["best_version"]
    lab.post(f"/skills/{skill}/releases", json={"version": version})
    connection = lab.get("/connections")["items"][0]["id"]
    ids = {
        "runs": run["id"],
        "skills": skill,
        "datasets": run["settings"]["dataset"],
        "generations": lab.post("/generations", json={"skill": skill, "model": "lab:x"})["id"],
        "connections": connection,
        "kernels": submit(lab, "")["id"],
        "members": "admin",
        "tokens": lab.get("/tokens")["items"][0]["id"],
        "invitations": lab.post("/invitations", json={})["id"],
    }
    parts = {
        "version": version,
        "name": "router",
        "number": 1,
        "format": "csv",
        "move": "pause",
        "path": "out.txt",
        "key": lab.get(f"/runs/{run['id']}/rollouts")["items"][0]["rollout_key"],
        "test": lab.post(f"/connections/{connection}/tests", json={"model": "target"})["id"],
    }
    query = {
        "version": version,
        "against": version,
        "old": version,
        "new": version,
        "task": "val-0",
    }

    def ask(visitor, method, path, project_id):
        resource = re.search(r"(\w+)/\{id\}", path)
        url = path.format(project_id=project_id, id=resource and ids[resource[1]], **parts)
        asked = query if re.search(NAMES_A_THING, path) else {}
        if path.startswith(PAGES):
            return visitor.request(method, url, params=asked, follow_redirects=False)
        token = {"Authorization": f"Bearer {visitor.api.token}"} if hasattr(visitor, "api") else {}
        return visitor.request(method, url, params=asked | {"project": project_id}, headers=token)

    ask.secrets = [run["id"], skill, version, "tasks.csv", connection, ids["kernels"]]
    return ask


def test_the_table_holds_every_route_of_the_api(lab):
    described = lab.get("/openapi.json")["paths"]
    listed = {(method.upper(), path) for path in described for method in described[path]}
    assert listed - set(ROUTES) == {("GET", "/healthz"), ("GET", "/readyz")}


def test_no_route_is_open_to_more_people_than_it_should_be(lab, world):
    elsewhere = other_project(lab)
    stranger, outsider = Visitor(lab), person(lab, "Olga", "admin", elsewhere)
    viewer, member = person(lab, "Vic", "viewer"), person(lab, "Mia", "member")
    for method, path in ROUTES:
        route, changes = (method, path), method != "GET"
        turned_away = world(stranger, *route, lab.project_id)
        assert turned_away.status_code == (401 if path.startswith(API) else 303), route
        assert turned_away.headers.get("location", "/login").startswith("/login"), route
        assert world(outsider, *route, lab.project_id).status_code == 404, route

        admins_only = ADMINS_ONLY.search(path) and (changes or "invitations" in path)
        if admins_only:
            assert world(member, *route, lab.project_id).status_code == 403, route
        refused = admins_only or (changes and not OWN_TOKENS.search(path))
        assert (world(viewer, *route, lab.project_id).status_code == 403) == bool(refused), route

        # Our ids, asked for inside the outsider's own project.
        smuggled = world(outsider, *route, elsewhere)
        if re.search(NAMES_A_THING, path):
            assert smuggled.status_code in ((404, 422) if changes else (404,)), route
        elif smuggled.is_success:
            assert not [secret for secret in world.secrets if secret in smuggled.text], route


def test_another_projects_things_cannot_be_changed_or_used_by_a_valid_request(lab):
    body, outsider = lab.run_request(), person(lab, "Olga", "admin", other_project(lab)).api
    run, version = lab.post("/runs", json=body)["id"], lab.upload_skill()["version"]
    own = outsider.upload_skill("Another skill.", "other.md")["id"]
    connection = lab.get("/connections")["items"][0]["id"]
    for method, path, sent in [
        ("POST", "/runs", body),
        ("POST", "/runs/estimate", body | {"skill": own}),
        ("POST", f"/runs/{run}/comments", {"text": "x", "steers": True}),
        ("POST", f"/runs/{run}/budget", {"max_rollouts": 9999}),
        ("POST", f"/runs/{run}/decline", {"comment": "x"}),
        ("POST", f"/runs/{run}/transfer", {}),
        ("POST", "/runs/compare", {"settings": body, "methods": ["ratchet", "lite"]}),
        ("POST", "/generations", {"skill": body["skill"], "model": "local:x"}),
        ("PUT", f"/runs/{run}/tags", {"tags": ["x"]}),
        ("POST", f"/skills/{own}/versions", {"parent": version, "content": "x"}),
        ("POST", f"/skills/{own}/releases", {"version": version, "despite_concerns": True}),
        ("PUT", f"/connections/{connection}", {"name": "lab", "provider": "openai"}),
        ("POST", f"/connections/{connection}/tests", {"model": "target"}),
        ("PUT", "/members/admin", {"role": "viewer"}),
    ]:
        assert outsider.request(method, path, json=sent).status_code == 404, path


def test_a_token_never_outranks_its_maker_or_outlives_them(lab):
    mia = person(lab, "Mia", "member")
    assert (
        mia.api.request("POST", "/tokens", json={"name": "x", "role": "admin"}).status_code == 403
    )
    narrow = mia.api.post("/tokens", json={"name": "ci", "role": "viewer"})
    as_narrow = {"headers": {"Authorization": f"Bearer {narrow['token']}"}}
    assert lab.request("POST", "/examples/support-routing", **as_narrow).status_code == 403
    assert lab.post("/tokens", json={"name": "copy"}, **as_narrow)["role"] == "viewer"
    assert {token["owner"] for token in mia.api.get("/tokens")["items"]} == {"Mia"}
    admins = next(token for token in lab.get("/tokens")["items"] if token["owner"] == "admin")
    assert mia.api.request("DELETE", f"/tokens/{admins['id']}").status_code == 404

    lab.request("DELETE", f"/tokens/{narrow['id']}")
    assert lab.request("GET", "/runs", **as_narrow).status_code == 401
    lab.request("PUT", f"/members/{mia.user_id}", json={"role": "viewer"})
    assert mia.api.request("POST", "/examples/support-routing").status_code == 403
    lab.request("DELETE", f"/members/{mia.user_id}")
    assert mia.api.request("GET", "/runs").status_code == 401
    assert mia.get(f"/p/{lab.project_id}/runs").status_code == 404


def test_a_request_acts_in_the_project_that_it_names(lab):
    lab.post("/projects", json={"name": "研究"})
    lab.post("/skills", params={"project": "研究"}, files={"file": ("a.md", "Be brief.")})
    assert (lab.get("/skills")["total"], lab.get("/skills", project="研究")["total"]) == (0, 1)


def test_a_project_cannot_lose_its_last_admin(lab):
    assert lab.request("DELETE", "/members/admin").status_code == 409
    assert lab.request("PUT", "/members/admin", json={"role": "member"}).status_code == 409
