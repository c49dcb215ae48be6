"""The dashboard as a test uses it: in process, or in Chromium over a real socket."""

import re
import socket
import threading
from contextlib import contextmanager

import uvicorn
from fastapi.testclient import TestClient

from skillratchet.archive import accounts, logins
from tests.support.api import Api, wait_until


class Visitor(TestClient):
    """A browser without a screen. Its forms come from our own pages."""

    def __init__(self, lab):
        headers = {"Sec-Fetch-Site": "same-origin"}
        super().__init__(lab.http.app, base_url="http://127.0.0.1", headers=headers)

    def read(self, path, **parameters):
        response = self.get(path, params=parameters or None)
        assert response.status_code == 200, f"{path}: {response.status_code} {response.text}"
        return response.text

    def submit(self, address, **fields):
        response = self.post(address, data=fields)
        assert response.status_code == 200, f"{address}: {response.status_code} {response.text}"
        return response


def login_path(lab, user_id=accounts.OWNER):
    with lab.archive.session(write=True) as session:
        return f"/login/{logins.create(session, user_id, is_link=True)}"


def logged_in(lab, user_id=accounts.OWNER):
    visitor = Visitor(lab)
    visitor.get(login_path(lab, user_id), follow_redirects=False)
    return visitor


def person(lab, name, role, project_id=None):
    """A new member with a browser and a token, without the cost of a password."""
    with lab.archive.scope(project_id or lab.project_id, write=True) as scope:
        user = logins.create_user(scope.session, name, None)
        accounts.admit(scope, user.id, role)
        token = accounts.create_token(scope, f"{name} (laptop)", user_id=user.id)
    visitor = logged_in(lab, user.id)
    visitor.api, visitor.user_id = Api(lab.http, token), user.id
    return visitor


def other_project(lab):
    with lab.archive.session(write=True) as session:
        return accounts.create_project(session, "elsewhere").project_id


def links_in(html):
    """Our own. A skill's text may link anywhere."""
    found = re.findall(r'<a [^>]*href="(?!https?:)([^"#]+)"', html)
    return {link.replace("&amp;", "&") for link in found}


@contextmanager
def served(lab):
    """The lab's own application on a loopback port. The test is still the worker."""
    server = uvicorn.Server(uvicorn.Config(lab.http.app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
