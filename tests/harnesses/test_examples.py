"""The bundled examples, optimized from end to end with scripted models."""

import json
import re
from importlib.metadata import distribution

import pytest

from skillratchet.cli.submit import Submission
from skillratchet.datasets import pack_dataset
from skillratchet.skills import read_skill, to_zip
from tests.harnesses import kit
from tests.support.model_server import text_of

SCRIPT = "python3 .agents/skills/sheet-edits/scripts/sheet.py"


@pytest.fixture
def openpyxl_from_a_folder(tmp_path, monkeypatch):
    """pip finds the test's own copy, packed as wheels again, and asks no index."""
    for name in ("openpyxl", "et_xmlfile"):
        installed = distribution(name)
        files = {str(f): f.read_binary() for f in installed.files if f.suffix != ".pyc"}
        (tmp_path / f"{name}-{installed.version}-py3-none-any.whl").write_bytes(kit.zipped(files))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))


def optimize(lab, name, dataset, **settings):
    skill = lab.upload_skill(to_zip(read_skill(kit.EXAMPLES / name / name)), "skill.zip")
    ids = {"skill": skill["id"], "dataset": lab.upload_dataset(dataset[1], dataset[0])["id"]}
    run = lab.finish(**ids, repeats=1, **settings)
    assert run["status"] == "finished", run["stop_reason"]
    return run


def changes(lab, run):
    diff = lab.get(f"/versions/{run['best_version']}/diff", against=run["seed_version"])
    return {file["path"]: json.dumps(file) for file in diff}


def proposing(call, path, target, content):
    cited = re.findall(r'<task id="(.+?)">', call.prompt)
    edit = {"op": "replace", "path": path, "target": target, "content": content, "evidence": cited}
    return json.dumps({"edits": [edit] if target in call.prompt else []})


def request_of(call):
    return next(text_of(m) for m in call.body["messages"] if m["role"] == "user")


def edit_the_sheet(call):
    """Finds the row with the script, as the skill says, and sets the count or the price."""
    request = request_of(call)
    item = re.search(r"(?:counted \d+|price of) (\w+)", request)[1]
    column, value = "C" if "counted" in request else "D", re.search(r"\d+(\.\d+)?", request)[0]
    row = f"$({SCRIPT} show stock.xlsx | grep {item} | cut -f1)"
    return kit.shell(call, f"{SCRIPT} set stock.xlsx {column}{row}={value}")


def test_a_run_repairs_a_script(lab, models, openpyxl_from_a_folder):
    folder = kit.EXAMPLES / "sheet-edits/tasks"
    header, *rows = (folder / "tasks.csv").read_text().splitlines()
    few = [rows[number] for number in (0, 1, 4, 5, 12, 13, 20, 21, 24, 25, 28, 29)]
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.xlsx")}
    dataset = "tasks.zip", kit.zipped(files | {"tasks.csv": "\n".join([header, *few])})
    agent = kit.in_turn(lambda call: kit.load(call, "sheet-edits"), edit_the_sheet, "Done.")
    repair = "sheet[cell] = float(value) if cell[0] in 'CD' else value"

    def respond(call):
        if call.model == "target":
            return agent(call)
        if "but is the text" not in call.prompt:  # the grader's feedback must reach it
            return json.dumps({"edits": []})
        return proposing(call, "scripts/sheet.py", "sheet[cell] = value", repair)

    models.respond = respond
    run = optimize(lab, "sheet-edits", dataset)
    assert "Chose the agent harness, as the skill has scripts." in run["notes"]
    assert (run["verdict"], run["test"]["seed"], run["test"]["best"]) == ("improved", 0, 1)
    assert [edit["fate"] for edit in lab.edits(run)] == ["kept"]
    assert list(changes(lab, run)) == ["scripts/sheet.py"]
    assert "float" in changes(lab, run)["scripts/sheet.py"]
    key = lab.get(f"/runs/{run['id']}/rollouts")["items"][0]["rollout_key"]
    written = lab.request("GET", f"/runs/{run['id']}/rollouts/{key}/files/stock.xlsx")
    assert written.content.startswith(b"PK")


def test_a_run_repairs_a_description(lab, models):
    vague = "House style for short documents that we publish about our software."
    clear = "Writes release notes, a changelog or a what's new text for a version."

    def respond(call):
        if call.model == "optimizer":
            return proposing(call, "SKILL.md", vague, clear)
        terms = ("release notes", "changelog", "what's new")
        fits = any(term in request_of(call).lower() and term in call.system for term in terms)
        return kit.load(call, "release-notes") if fits else "Here it is."

    models.respond = respond
    run = optimize(lab, "release-notes", pack_dataset(kit.EXAMPLES / "release-notes/tasks.json"))
    assert run["test"]["best"] > run["test"]["seed"] == 0.5
    assert [edit["fate"] for edit in lab.edits(run)] == ["kept"]
    assert "changelog" in changes(lab, run)["SKILL.md"]
    assert any("did not load the skill" in call.prompt for call in models.calls_to("optimizer"))
    rows = [row for row in lab.get(f"/runs/{run['id']}/triggers") if row["split"] == "test"]
    scores = {row["version"]: (row["precision"], row["recall"], row["f1"]) for row in rows}
    assert scores == {run["seed_version"]: (None, 0, 0), run["best_version"]: (1, 4 / 6, 0.8)}


def test_the_command_line_uploads_a_harness_that_plays_a_game(lab, models, tmp_path):
    def halve(call):
        low, high = 1, int(re.findall(r"\d+", request_of(call))[-1])
        for hint in map(text_of, call.body["messages"]):
            middle = (low + high) // 2
            low, high = {"Higher.": (middle + 1, high), "Lower.": (low, middle - 1)}.get(
                hint, (low, high)
            )
        return str((low + high) // 2)

    models.respond = halve
    folder = kit.EXAMPLES / "guess-number"
    (tmp_path / "few.jsonl").write_text(
        "\n".join((folder / "tasks.jsonl").read_text().split("\n")[:5])
    )
    arguments = {"skill": folder / "guess-number", "dataset": tmp_path / "few.jsonl"}
    arguments |= {"harness": str(folder / "harness"), "target": "lab:target"}
    lab.items = lambda path: lab.get(path)["items"]
    run = lab.finish(Submission("evaluate", arguments).send(lab))
    assert (run["settings"]["harness"]["name"], run["score"]["mean"]) == ("custom", 1)
    steps = kit.only_rollout(lab, run)["outcome"]["trace"]["steps"]
    assert sum(step["source"] == "agent" for step in steps) == len(models.answered) > 1
