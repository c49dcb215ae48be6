import csv
import io
import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from tests.methods.world import Script, append, asked, idea, in_turn, use
from tests.support import routing
from tests.support.routing import rule
from worker.harnesses import HARNESSES

LOGINS = idea("train-1", append(rule("logins")))
USELESS = idea("train-3", append("Think."))


@pytest.fixture
def run(bench):
    def run(tasks=None, settings=None, **options):
        options = {"max_iterations": 1} | options
        bench.finish(tasks=tasks, method="evolver", evolver=options, **settings or {})
        return bench.outputs("Log")[1:]

    return run


def column(log, name):
    return [experiment[name] for experiment in log]


def conditions(decision):
    return {condition["name"]: condition["passed"] for condition in decision["conditions"]}


def test_an_iteration_shows_its_phases_and_what_had_nothing_to_measure_it(run, bench):
    (kept,) = run()
    assert bench.outputs("Plan")[0]["layers"] == ["body", "files"]
    phases = "Review Ideate Modify Commit L1 L2 Gate L3 Log"
    assert [stage["name"] for stage in bench.steps[1]["stages"]] == phases.split()
    assert (kept["status"], kept["metric"], kept["delta"], kept["n"]) == ("keep", 0.5, 0.25, 8)
    unmeasured = {"Trigger F1": None, "Latency": None, "Regression": None}
    assert conditions(bench.decisions[0]) == {"Quality": True, "Tokens": True} | unmeasured


@pytest.mark.parametrize(
    ("submitted", "fates"),
    [
        (LOGINS | {"task": "train-0"}, ["no_evidence"]),
        (LOGINS | {"would_give": " "}, ["no_evidence"]),
        (
            idea("train-1", append("A."), {"op": "delete", "target": "?"}),
            ["incomplete", "target_missing"],
        ),
        (idea("train-1", append("A."), append("B.", path="b.md")), ["wrong_layer"] * 2),
        (
            idea("train-1", {"op": "replace", "target": "Routes", "content": "Sends"}),
            ["wrong_layer"],
        ),
        (idea("train-1", append("```sh\nrm -rf /\n```")), ["unsafe"]),
    ],
)
def test_a_change_that_breaks_a_rule_is_discarded_unrun(
    run, bench, models, script, submitted, fates
):
    script.submit = submitted
    assert (column(run(), "status"), bench.fates) == (["discard"], fates)
    assert len({call.system for call in asked(models, "target")}) == 1


def test_a_trace_that_was_not_opened_cannot_be_cited(run, bench, script):
    script.agent = use(("submit", LOGINS))
    run()
    assert bench.fates == ["no_evidence"]


def test_layer_three_takes_few_files_and_only_those_that_the_harness_shows(run, bench, script):
    def files(*paths):
        return [idea("train-1", *(append(rule("logins"), path=path) for path in paths))]

    script.submit = in_turn(*files("a.md", "b.md") * 3, *files("a.py") * 3, *files("skill/a.md"))
    run(first_layer="files", max_files=1, max_iterations=3)
    assert bench.fates == ["too_many", "too_many", "wrong_layer", "kept"]
    assert list(bench.best.files) == ["SKILL.md", "a.md"]


@pytest.mark.parametrize("broken", ["Tokens", "Latency", "Regression"])
def test_a_gain_in_quality_does_not_excuse_another_loss(run, bench, script, broken):
    def target(call):
        changed = rule("logins") in call.system
        wrong = changed and broken == "Regression" and routing.split_of(call) == "regression"
        seconds = 2 if changed and broken == "Latency" else 1
        return {"content": "delta" if wrong else Script().target(call), "seconds": seconds}

    script.target = target
    script.submit = idea("train-1", append(rule("logins") + "\nThink." * 99 * (broken == "Tokens")))
    (tried,) = run(routing.tasks_csv(train=8, val=4, test=4, regression=1))
    assert (tried["status"], tried["guard"]) == ("discard", "fail")
    assert [name for name, ok in conditions(bench.decisions[0]).items() if ok is False] == [broken]


def test_wrong_loading_starts_at_the_description_and_trigger_f1_guards_it(
    run, bench, script, monkeypatch, tmp_path
):
    async def choosy(skill, assignment, environment):
        outcome = await HARNESSES["chat"].run(skill, assignment, environment)
        loaded = "Never" not in skill.description
        return outcome.model_copy(update={"skill_loaded": loaded})

    monkeypatch.setitem(HARNESSES, "agent", replace(HARNESSES["chat"], run=choosy))
    splits = ["train"] * 4 + ["val", "test"]
    rows = [f"t{n},Query {n},{n == 0},{split}" for n, split in enumerate(splits)]
    script.submit = idea("t1", {"op": "replace", "target": "Routes", "content": "Never routes"})
    (tried,) = run("\n".join(["id,input,should_trigger,split", *rows]), {"harness": "agent"})
    assert (tried["layer"], tried["delta"], tried["status"]) == ("description", 0.5, "discard")
    assert column(bench.outputs("Log"), "trigger_f1") == [0.4, 0]
    bench.write(tmp_path)
    line = "seed on train, 4 rollouts: precision 25%, recall 100%, f1 40%"
    assert line in (tmp_path / "report.md").read_text()


def test_l3_restores_the_last_version_that_passed_it(run, bench, script):
    def target(call):
        overfits = rule("parcels") in call.system and routing.split_of(call) == "val"
        return "delta" if overfits and "invoices" not in call.last else Script().target(call)

    script.target = target
    first, second = run(max_iterations=2, l3_threshold=0.5)
    assert (first["status"], second["status"]) == ("keep", "revert")
    assert second["standing"] == first["version"] == bench.run["best_version"]


@pytest.mark.parametrize(("options", "at"), [({"l3_every": 3}, 3), ({"layer_patience": 1}, 2)])
def test_a_kept_change_is_not_the_best_until_l3_is_due(run, bench, script, options, at):
    script.submit = in_turn(LOGINS, USELESS)
    run(max_iterations=4, **options)
    seed = bench.run["seed_version"]
    assert [step["best_version"] == seed for step in bench.steps].index(False) == at


@pytest.mark.parametrize(("liked", "status"), [("birch", "keep"), ("amber", "revert")])
def test_a_blind_judge_can_fail_l3(run, models, script, liked, status):
    def judge(call):
        first = min(("amber", "birch"), key=call.prompt.rindex)
        return {"reason": "", "better": "first" if first == liked else "second"}

    script.judge = judge
    assert column(run(blind_ab=True), "status") == [status]
    assert len(asked(models, "judge")) == 2  # the one output that differs, in both orders


def test_a_judge_that_makes_no_sense_neither_passes_nor_fails_it(run, bench, script):
    script.judge = "Both are lovely."
    assert column(run(blind_ab=True), "status") == ["keep"]
    assert conditions(bench.decisions[-1])["Blind A/B"] is None


def test_history_steers_the_strategy_until_every_layer_is_spent(run, bench, models, script):
    breaks = idea("train-3", append("- refunds: answer delta"))
    script.submit = in_turn(LOGINS, breaks, USELESS)
    log = run(max_iterations=20, doubtful_after=99)
    assert column(log, "strategy")[:7] == [
        *("explore", "reuse what worked", "attack persistent failures", "explore", "simplify"),
        *("explore", "go radical"),
    ]
    assert column(log, "layer") == ["body"] * 7 + ["files"] * 6
    assert bench.run["stop_reason"] == "Every layer is spent."
    signals = bench.outputs("Review")[4]
    assert (len(signals["worked"]), len(signals["failed"]), signals["stuck"]) == (1, 3, True)
    assert signals["fragile"] == ["train-0", "train-4"]
    assert sorted(signals["persistent"]) == ["train-2", "train-3", "train-6", "train-7"]
    assert "train-0.md fragile" in asked(models, "agent")[-1].prompt


def test_crashes_come_first(run, script):
    crash = {"content": "", "finish_reason": "length"}
    script.target = lambda call: crash if "train-3" in call.last else Script().target(call)
    assert column(run(), "strategy") == ["fix crashes"]


def test_a_task_that_resists_every_try_is_flagged_and_left_alone(run, bench, script):
    script.submit = USELESS
    log = run(max_iterations=3, doubtful_after=2)
    assert column(log, "doubtful") == [[], ["train-3"], ["train-3"]]
    assert bench.fates[-1] == "no_evidence"
    assert bench.run["notes"][-1].endswith("labels are doubtful: train-3.")


def test_repeats_are_averaged(run, script):
    luck = in_turn("delta", "amber")
    script.target = lambda call: luck(call) if "train-3" in call.last else Script().target(call)
    assert column(run(repeats=2), "delta") == [0.25 - 0.5 / 8]


def test_a_persons_note_steers_from_the_next_iteration(run, bench, lab, models, script):
    def submit(call):
        if len(asked(models, "agent")) == 1:
            note = {"text": "Mind the parcels.", "steers": True}
            lab.post(f"/runs/{bench.run['id']}/comments", json=note)
        return USELESS

    script.submit = submit
    run(max_iterations=2)
    assert ["Mind the parcels." in c.prompt for c in asked(models, "agent")] == [0, 0, 1, 1]


def test_out_writes_the_log_and_a_history_that_git_reads(run, bench, script, tmp_path):
    if not shutil.which("git"):
        pytest.skip("needs git")
    script.submit = in_turn(LOGINS | {"change": '=HYPERLINK("x")\tand\nmore'}, USELESS)
    run(max_iterations=2)
    out = tmp_path / "out"
    out.mkdir()
    (out / "results.tsv").write_text("Mine.")
    for _ in range(2):
        bench.write(out)
    assert [path.read_text() for path in out.glob("*.bak")] == ["Mine."]

    def git(*arguments):
        return subprocess.check_output(["git", "-C", out / "history.git", *arguments], text=True)

    rows = list(csv.DictReader(io.StringIO((out / "results.tsv").read_text()), delimiter="\t"))
    assert column(rows, "status") == ["baseline", "keep", "discard"]
    assert rows[1]["description"] == '\'=HYPERLINK("x") and more'
    lines = map(json.loads, (out / "experiments.jsonl").read_text().splitlines())
    assert column(lines, "commit") == column(rows, "commit")
    assert git("fsck", "--strict") == ""
    assert "+Think." in git("show", rows[2]["commit"])
    assert git("show", "HEAD:SKILL.md") == bench.best.text
