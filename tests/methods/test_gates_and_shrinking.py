import pytest

from tests.methods.world import FILLER, WORDY, Script, append, asked, delete
from tests.support import routing
from tests.support.routing import rule

ONE_STEP = {"skillopt": {"num_epochs": 1}, "lite": {"rounds": 1}, "evolver": {"max_iterations": 1}}
SHRINK = {"skill": WORDY, "objective": "shrink"}


@pytest.mark.parametrize(
    ("method", "gate", "name"),
    [
        ("skillopt", "five_way", "five-way"),
        ("skillopt", "race", "race"),
        ("lite", "strict", "strict"),
        ("evolver", "dead_band", "dead band"),
    ],
)
def test_a_method_takes_anothers_gate(bench, method, gate, name):
    run = bench.finish(method=method, gate=gate, **ONE_STEP)
    assert (bench.decisions[0]["gate"], bench.decisions[0]["split"]) == (name, "val")
    assert run["best_version"] == bench.decisions[0]["candidate"]


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "lite", "objective": "shrink"},
        {"method": "skillopt", "objective": "shrink", "gate": "strict"},
        {"method": "ratchet", "gate": "strict"},
    ],
)
def test_a_combination_that_makes_no_sense_is_refused(lab, settings):
    assert lab.request("POST", "/runs", json=lab.run_request(**settings)).status_code == 422


@pytest.mark.parametrize(("metric", "gain"), [("hard", 0), ("soft", 0.5), ("mixed", 0.1)])
def test_the_strict_gate_compares_the_chosen_metric(bench, script, metric, gain):
    script.analyst = {"edits": [append("Try.")]}
    script.target = lambda call: "red wine" if "Try." in call.system else "none"
    rows = [f"Colour {n}?,red rose,{split}" for n, split in enumerate(["train", "val", "test"])]
    options = {"num_epochs": 1, "gate_metric": metric, "gate_mixed_weight": 0.2}
    tasks = "\n".join(["input,expected,split", *rows])
    bench.finish(tasks=tasks, grader="f1", method="skillopt", skillopt=options)
    assert bench.decisions[0]["comparison"]["difference"] == pytest.approx(gain)
    assert bench.outcomes == ["accept_new_best" if gain else "reject"]


def test_the_regression_split_vetoes(bench, script):
    def target(call):
        breaks = routing.split_of(call) == "regression" and rule("logins") in call.system
        return "delta" if breaks else Script().target(call)

    script.target = target
    tasks = routing.tasks_csv(train=8, val=4, test=4, regression=1)
    assert bench.finish(tasks=tasks, method="skillopt", **ONE_STEP)["verdict"] == "unchanged"
    assert "regression" in bench.decisions[0]["reason"]


@pytest.mark.parametrize("method", ["skillopt", "evolver"])
def test_a_published_method_shrinks_a_skill(bench, method):
    run = bench.finish(method=method, **SHRINK, **ONE_STEP)
    assert FILLER not in bench.best.text and rule("logins") in bench.best.text
    assert run["test"]["shrink"]["best_tokens"] < run["test"]["shrink"]["seed_tokens"]


def test_a_harmful_cut_is_split_off_and_not_tried_again(bench, models, script):
    script.analyst = {"edits": [delete(rule("logins")), delete(FILLER), append("More words.")]}
    bench.finish(**SHRINK, ratchet={"patience": 1})
    assert bench.fates[:3] == ["lost", "kept", "not_shorter"]
    assert bench.outcomes == ["reject", "reject", "accept"]
    assert "Leave that text alone" in asked(models, "analyst")[-1].prompt


def test_shrinking_spares_what_no_rollout_reads(bench, script):
    others = dict.fromkeys(("LICENSE.md", "run.py", "evals/notes.md"), "Some text to keep.")
    cuts = [{"op": "delete", "path": path} for path in others]
    script.analyst = {"edits": [*cuts, delete(" of the team that should answer it")]}
    bench.finish(skill={"SKILL.md": WORDY} | others, objective="shrink", ratchet={"patience": 1})
    assert bench.fates == ["protected"] * 4


def test_a_skills_own_tests_neither_change_nor_excuse_memorising(bench, script):
    script.analyst = {"edits": [append("Say no.", path="evals/a.md"), append("train-1 is birch.")]}
    skill = {"SKILL.md": WORDY, "evals/a.md": "train-1: birch"}
    bench.finish(skill=skill, method="skillopt", skillopt={"num_epochs": 1, "failure_only": True})
    assert bench.fates == ["protected", "memorises"]


def test_small_losses_cannot_add_up(bench, script):
    script.analyst = lambda call: {
        "edits": [delete(rule("parcels" if len(bench.lab.steps(bench.run)) else "logins"))]
    }
    skill = f"{WORDY}\n{rule('parcels')}\n"
    bench.finish(skill=skill, objective="shrink", shrink_margin=0.5, ratchet={"patience": 1})
    assert bench.outcomes == ["accept", "reject"]  # each loses 0.25


@pytest.mark.parametrize(("size", "verdict"), [(8, "inconclusive"), (40, "improved")])
def test_a_shorter_skill_is_improved_only_once_a_loss_is_ruled_out(bench, size, verdict):
    tasks = routing.tasks_csv(train=4, val=4, test=size)
    run = bench.finish(**SHRINK, tasks=tasks, shrink_margin=0.1)
    assert (run["verdict"], run["test"]["difference"]) == (verdict, 0)
    assert bool(run["test"]["tasks_to_settle"]) == (verdict == "inconclusive")
