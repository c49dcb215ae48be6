"""Logins, invitations, and the checks before any route."""

from datetime import timedelta

import pytest
from argon2 import PasswordHasher
from fastapi.testclient import TestClient

from app import passwords
from app.dependencies import COOKIE
from app.main import create_app
from skillratchet.archive import Archive, logins
from skillratchet.cli.hosting import login_link
from skillratchet.config import Config
from tests.support import on_both_databases
from tests.support.browser import Visitor, logged_in, login_path, other_project, person

PASSWORD = "correct horse battery"


@pytest.fixture(autouse=True)
def _cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(1, 8, 1))


def invitation(api, role="member"):
    return api.post("/invitations", json={"role": role})["link"]


def joined(lab, name="Ada"):
    visitor = Visitor(lab)
    visitor.submit(invitation(lab), name=name, password=PASSWORD)
    return visitor


def log_in(lab, name="Ada", password=PASSWORD, **fields):
    data = {"name": name, "password": password, **fields}
    return Visitor(lab).post("/login", data=data, follow_redirects=False)


def test_a_printed_link_works_once_and_is_no_session_itself(lab, monkeypatch):
    link, thief = login_link(lab.archive, "http://127.0.0.1"), Visitor(lab)
    thief.cookies[COOKIE] = link.rpartition("/")[2]
    assert thief.get("/").url.path == "/login"
    assert Visitor(lab).get(link).url.path == f"/p/{lab.project_id}/start"
    assert Visitor(lab).get(link).status_code == 404
    monkeypatch.setattr(logins, "LINK_LIFETIME", timedelta(seconds=-1))
    assert Visitor(lab).get(login_path(lab)).status_code == 404


@on_both_databases
def test_an_invitation_admits_one_person_and_survives_their_mistakes(lab):
    link, ada = invitation(lab, "viewer"), Visitor(lab)
    assert ada.post(link, data={"name": "Ada", "password": "short"}).status_code == 422
    assert ada.post(link, data={"name": "ADMIN", "password": PASSWORD}).status_code == 409
    ada.submit(link, name="Ada", password=PASSWORD)
    assert Visitor(lab).post(link, data={"name": "Eve", "password": PASSWORD}).status_code == 404
    members = {member["name"]: member["role"] for member in lab.get("/members")["items"]}
    assert members == {"admin": "admin", "Ada": "viewer"}


def test_a_former_admins_invitation_is_no_way_back_in(lab):
    eve = person(lab, "Eve", "admin")
    link = invitation(eve.api, "admin")
    lab.request("DELETE", f"/members/{eve.user_id}")
    assert eve.post(link).status_code == 404


@on_both_databases
def test_guessing_is_cut_off_and_honest_logins_are_not(lab):
    joined(lab), joined(lab, "Bob")
    assert {log_in(lab, "ada").status_code for _ in range(7)} == {303}
    assert log_in(lab, password="wrong").text == log_in(lab, "Nobody").text
    statuses = [log_in(lab, password="wrong").status_code for _ in range(5)]
    assert statuses == [422, 422, 422, 422, 429]
    assert (log_in(lab).status_code, log_in(lab, "Bob").status_code) == (429, 303)


def test_a_login_leads_only_to_our_own_pages(lab):
    joined(lab)
    for wanted in ("https://example.test/", "//example.test", "/\\example.test"):
        assert log_in(lab, next=wanted).headers["location"] == "/"
    response = log_in(lab, next="/p/x/runs?q=a")
    assert response.headers["location"] == "/p/x/runs?q=a"
    assert "HttpOnly" in response.headers["set-cookie"]


def test_logging_out_or_changing_the_password_ends_sessions(lab):
    ada, other, new = joined(lab), Visitor(lab), "another long one"
    other.submit("/login", name="Ada", password=PASSWORD)
    assert ada.post("/password", data={"password": new, "current": "wrong"}).status_code == 422
    ada.submit("/password", password=new, current=PASSWORD)
    assert other.get("/").url.path == "/login" != ada.get("/").url.path
    assert (log_in(lab).status_code, log_in(lab, password=new).status_code) == (422, 303)
    other.cookies[COOKIE] = ada.cookies[COOKIE]
    ada.submit("/logout")
    assert other.get("/").url.path == "/login"


def test_another_site_cannot_send_our_forms_or_use_the_cookie_on_the_api(lab):
    admin, path = logged_in(lab), f"/p/{lab.project_id}/invitations"
    del admin.headers["Sec-Fetch-Site"]
    for headers, status in [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),  # another port of this machine
        ({"Origin": "http://127.0.0.1:9999"}, 403),
        ({"Origin": "null"}, 403),
        ({}, 403),
        ({"Origin": "http://127.0.0.1"}, 200),
    ]:
        assert admin.post(path, data={"role": "admin"}, headers=headers).status_code == status
    assert lab.get("/invitations")["total"] == 1
    assert admin.get("/api/v1/runs").status_code == 401
    assert Visitor(lab).post("/login", data={"name": "x" * 100_000}).status_code == 413


def test_only_our_own_host_names_are_answered(archive):
    settings = {"public_url": "https://skills.example.test", "allowed_hosts": "web, Inner.test"}
    proxied = Archive(Config(home=archive.config.home, database_url=None, **settings))
    plain, behind = (TestClient(create_app(each)) for each in (archive, proxied))

    def answered(client, *hosts):
        return [client.get("/login", headers={"Host": host}).is_success for host in hosts]

    always = ("localhost:8000", "127.0.0.1", "[::1]:8000", "192.0.2.7:8000")
    configured = ("skills.example.test", "web:8000", "inner.test")
    assert all(answered(plain, *always) + answered(behind, *always, *configured))
    assert not any(answered(plain, *configured, "localhost.example.test", "[", ""))
    assert plain.get("/healthz", headers={"Host": "web"}).is_success
    link = login_link(proxied, "http://127.0.0.1:8000")
    assert link.startswith("https://skills.example.test/login/")
    assert "Secure" in behind.get(link, follow_redirects=False).headers["set-cookie"]


def test_the_link_to_a_run_that_the_command_line_prints_finds_its_project(lab):
    path = f"/runs/{lab.start()['id']}"
    assert logged_in(lab).get(path).url.path == f"/p/{lab.project_id}{path}"
    assert person(lab, "Olga", "admin", other_project(lab)).get(path).status_code == 404
    assert Visitor(lab).get(path).url.path == "/login"
