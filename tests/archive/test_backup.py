"""Export and import, between the two databases."""

import gzip
import io
import stat

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from skillratchet.archive import Archive, blobs
from skillratchet.archive.backup.reading import restore
from skillratchet.archive.backup.writing import LEFT_OUT, export
from skillratchet.archive.migrate import migrate
from skillratchet.archive.tables import Table
from skillratchet.cli.main import app
from skillratchet.config import Config
from skillratchet.errors import BadInputError, ConflictError
from tests.support import routing
from tests.support.lab import Lab

AWKWARD = "naïve 研究 \u2028 \\u0041 '\"\n007"


@pytest.fixture
def new_archive(tmp_path_factory):
    def make(database_url=None):
        home = tmp_path_factory.mktemp("home")
        made.append(Archive(Config(home=home, database_url=database_url, secret_key=None)))
        migrate(made[-1])
        return made[-1]

    made = []
    yield make
    for archive in made:
        archive.engine.dispose()


def exported(archive):
    export(archive, file := io.BytesIO())
    return file.getvalue()


def contents(archive):
    """As the models read them, with the keys in the clear."""

    def plain(row):
        key = row.get("encrypted_key")
        return repr(dict(row) | {"encrypted_key": key and archive.cipher.decrypt(key)})

    with archive.session() as session:
        return {
            name: sorted(map(plain, session.execute(select(table)).mappings()))
            for name, table in Table.metadata.tables.items()
            if name not in LEFT_OUT
        }


def test_from_sqlite_to_postgresql_and_back(lab, models, new_archive, new_postgresql_database):
    lab.connect(models.url, "paid", api_key="sk-private")
    tasks = lab.upload_dataset(routing.tasks_csv(train=8, val=4, test=4))["id"]
    settings = {"dataset": tasks, "target": "paid:target", "repeats": 1}
    run = lab.finish(**settings)
    lab.post(f"/runs/{run['id']}/comments", json={"text": AWKWARD})
    with lab.archive.scope(lab.project_id, write=True) as scope:
        blobs.store(scope, [bytes(range(256)), b""])
    file = exported(lab.archive)
    secret = lab.archive.config.file("secret.key").read_bytes()
    assert not any(word in gzip.decompress(file) for word in (b"sk-private", secret))

    team, back = new_archive(new_postgresql_database()), new_archive()
    restore(team, io.BytesIO(file), lab.archive.cipher)
    restore(back, io.BytesIO(exported(team)), team.cipher)
    assert contents(lab.archive) == contents(team) == contents(back)

    moved = Lab(team)
    moved.token = lab.token
    assert (moved.run(run), moved.steps(run)) == (lab.run(run), lab.steps(run))
    models.answered.clear()
    again = moved.finish(**settings)
    assert again["usage"]["cached"] and again["best_version"] == run["best_version"]
    assert {call.key for call in models.calls_to("target")} == {"sk-private"}


def test_a_run_under_way_is_paused_and_then_goes_on(lab, models, new_archive):
    def respond(call):
        if len(models.answered) == 5:
            files.append(exported(lab.archive))
        return routing.respond(call)

    files, models.respond = [], respond
    run = lab.finish(kind="evaluate", concurrency=1, repeats=1)
    moved = Lab(archive := new_archive())
    assert restore(archive, io.BytesIO(files[0])).paused == 1
    moved.token = lab.token
    assert not moved.work()
    moved.post(f"/runs/{run['id']}/resume")
    assert moved.finish(run)["score"] == run["score"]
    assert len(models.answered) == 12 + 7


def rewritten(change):
    return lambda file: gzip.compress(change(gzip.decompress(file)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: b"", "not a whole file"),
        (lambda file: b"input,expected\n", "not a whole file"),
        (lambda file: file[: len(file) // 2], "not a whole file"),
        (lambda file: file[:-8] + bytes(4) + file[-4:], "CRC"),
        (rewritten(lambda text: text[: text.rindex(b"\n[")]), "not a whole file"),
        (rewritten(lambda text: text.replace(b'"revision":"', b'"revision":"9')), "later release"),
    ],
)
def test_a_spoilt_file_changes_nothing(lab, new_archive, spoil, message):
    lab.upload_dataset()
    before = contents(target := new_archive())
    with pytest.raises(BadInputError, match=message):
        restore(target, io.BytesIO(spoil(exported(lab.archive))))
    assert contents(target) == before


def test_nothing_is_imported_over_an_archive_in_use(lab):
    with pytest.raises(ConflictError, match="merges nothing"):
        restore(lab.archive, io.BytesIO(exported(lab.archive)))


def test_the_commands_lose_no_key_unasked(lab, models, tmp_path):
    def run(home, *words, **variables):
        settings = {"SKILLRATCHET_HOME": str(tmp_path / home), **variables}
        return CliRunner().invoke(app, list(map(str, words)), env=settings, catch_exceptions=False)

    lab.connect(models.url, "paid", api_key="sk-private")
    file, secret = tmp_path / "backup.jsonl.gz", lab.archive.config.file("secret.key").read_text()
    assert "projects: 1, skills: 0" in run("home", "export", file).stderr
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with pytest.raises(BadInputError, match="overwrites nothing"):
        run("home", "export", file)
    with pytest.raises(BadInputError, match="no archive here"):
        run("mistyped", "export", tmp_path / "empty.gz")
    assert not list(tmp_path.glob("*empty*")) + list(tmp_path.glob(".export*"))
    with pytest.raises(BadInputError, match="keys of paid are encrypted with another secret"):
        run("one", "import", file)
    assert "keys again: paid" in run("one", "import", file, "--drop-keys").stderr
    assert "keys again" not in run("two", "import", file, SKILLRATCHET_OLD_SECRET_KEY=secret).stderr
