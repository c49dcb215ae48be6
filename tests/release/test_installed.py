"""Installed away from the checkout, with nothing but its declared dependencies."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import docs, routing

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.timeout(900)


def run(*command, **options):
    """Without Python's own variables, which may show the checkout or forbid caching bytecode."""
    environment = {name: v for name, v in os.environ.items() if not name.startswith("PYTHON")}
    environment |= options.pop("env", {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("installed")


@pytest.fixture(scope="module")
def pip(folder):
    """One environment serves both ways, since nearly all of the time goes to the dependencies."""
    run(sys.executable, "-m", "venv", folder / "venv")
    return lambda *words: run(folder / "venv/bin/python", "-m", "pip", "--quiet", *words)


@pytest.fixture(params=["wheel", "git"])
def command(request, folder, pip):
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        pip("wheel", "--no-deps", "--wheel-dir", folder / "dist", ROOT)
        (source,) = (folder / "dist").glob("*.whl")
    pip("install", "--no-compile", "--constraint", ROOT / "constraints.txt", source)
    yield folder / "venv/bin/skillratchet"
    pip("uninstall", "--yes", "skillratchet")


def is_a_task(call):
    return not {"inputs", "topic", "edits"} & set(call.fields)


def test_it_follows_the_quick_start_and_serves_its_pages(command, models, tmp_path):
    files = {"my-skill/SKILL.md": routing.SKILL, "tasks.csv": routing.tasks_csv()}
    # A user's own packages of these names must not shadow ours.
    files |= {f"{name}/__init__.py": "raise SystemExit('not ours')" for name in ("app", "worker")}
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    models.respond = lambda call: (routing.target if is_a_task(call) else routing.optimizer)(call)
    variables = {
        "PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}",
        "SKILLRATCHET_HOME": str(tmp_path / "home"),
        "OPENAI_API_KEY": "sk-test",
        "OPENAI_BASE_URL": models.url,
    }
    here = {"cwd": tmp_path, "env": variables}
    _, *steps = docs.blocks("docs/quick-start.md", "sh")  # the first installs
    run("bash", "-ec", "".join(steps), **here)
    assert json.loads((tmp_path / "best/run.json").read_text())["verdict"] == "improved"
    assert "answer cedar" in (tmp_path / "best/router/SKILL.md").read_text()
    assert "(in use): passed" in run(command, "doctor", **here)

    shutil.copy(Path(__file__).with_name("visit.py"), tmp_path)
    visited = run(command.with_name("python"), "-P", "visit.py", **here)
    assert "improved" in visited and "support-routing" in visited
