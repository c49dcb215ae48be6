import gc
import os
import shutil
from functools import partial

import pytest
from sqlalchemy import create_engine
from sqlalchemy.engine.default import DefaultDialect

from app.main import create_app
from skillratchet.archive import Archive, database
from skillratchet.archive.migrate import migrate
from skillratchet.config import Config
from tests.methods.world import DirectModel
from tests.support import routing, servers
from tests.support.lab import Lab
from tests.support.model_server import ModelServer
from worker.engine import roles
from worker.models import client
from worker.models.retries import Retries


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI every program is installed, so a skip there means that something is broken."""
    report = yield
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"NO_SKIPS is set. {report.longrepr[2]}"
    return report


def pytest_collection_finish():
    gc.freeze()  # what is imported stays, so the collector need not walk it


@pytest.fixture(scope="session", autouse=True)
def _compile_each_statement_once():
    """SQLAlchemy keeps compiled SQL for one engine and its dialect, and each test has its own."""
    shared = partial(create_engine, execution_options={"compiled_cache": {}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "create_engine", shared)
        patch.setattr(DefaultDialect, "__eq__", lambda self, other: type(self) is type(other))
        patch.setattr(DefaultDialect, "__hash__", lambda self: hash(type(self)))
        yield


def _config(home, database_url=None):
    return Config(home=home, database_url=database_url, broker_url=None, secret_key=None)


@pytest.fixture(scope="session")
def new_postgresql_database():
    with servers.postgresql() as new_database:
        yield new_database


@pytest.fixture(scope="session")
def _empty_home(tmp_path_factory):
    archive = Archive(_config(tmp_path_factory.mktemp("empty")))
    migrate(archive)
    archive.engine.dispose()
    return archive.config.home


@pytest.fixture
def archive(request, tmp_path, _empty_home):
    """On SQLite, unless the test is marked with `tests.support.on_both_databases`."""
    if getattr(request, "param", "sqlite") == "postgresql":
        url = request.getfixturevalue("new_postgresql_database")()
        archive = Archive(_config(tmp_path / "home", url))
        migrate(archive)
    else:
        archive = Archive(_config(shutil.copytree(_empty_home, tmp_path / "home")))
    yield archive
    archive.engine.dispose()


@pytest.fixture
def models():
    """The routing world's models. Set `models.respond` to script others."""
    with ModelServer(routing.respond) as server:
        yield server


@pytest.fixture
def direct(models, monkeypatch):
    """No HTTP to the models, which is most of a run's time, for a test that is not about it."""
    monkeypatch.setattr(roles, "Model", partial(DirectModel, models))


@pytest.fixture(scope="session")
def _app(_empty_home):
    """One for all tests, since a new one would work out its routes again."""
    return create_app(Archive(_config(_empty_home)))


@pytest.fixture
def lab(archive, models, monkeypatch, _app):
    monkeypatch.setattr(client, "Retries", partial(Retries, attempts=2, first_delay=0.001))
    _app.state.archive = archive
    lab = Lab(archive, _app)
    with lab.http:
        lab.connect(models.url)
        yield lab
