"""What every method owes the engine. A new one joins with a line in CASES."""

from collections import Counter

import pytest

from skillratchet.settings.methods import MethodChoice
from tests.methods.harness import approve_every_brief
from tests.methods.world import WORDY, Script, asked, role_of
from tests.support import routing
from worker.methods import METHODS

SHORT = {
    "skillopt": {"num_epochs": 3, "batch_size": 8, "minibatch_size": 3, "learning_rate": 1},
    "lite": {"rounds": 3},
    "harnessopt": {"rounds": 1},
    "evolver": {"max_iterations": 3, "l3_every": 2},
    "infinity": {"max_candidates": 2, "repeats": 1},
}
CASES = {
    "ratchet": {"method": "ratchet"},
    "skillopt": {"method": "skillopt"},
    "lite": {"method": "lite"},
    "harnessopt": {"method": "harnessopt"},
    "evolver": {"method": "evolver"},
    "infinity": {"method": "infinity"},
    "shrink": {"method": "ratchet", "objective": "shrink"},
}
SIZES = {"train": 8, "val": 4, "test": 4, "regression": 1}


@pytest.fixture(params=CASES)
def case(request, bench, in_process):
    skill = {"SKILL.md": WORDY, "evals/answers.md": "val-0 and test-0 go to amber."}
    inputs = {"skill": skill, "tasks": routing.tasks_csv(**SIZES)}
    if request.param == "harnessopt":
        approve_every_brief(bench.lab)
        inputs["harness"] = bench.custom()
    return inputs | SHORT | CASES[request.param]


def paid_for(models):
    return Counter((call.model, call.prompt) for call in models.answered)


def searched(models):
    return sum(routing.split_of(call) not in (None, "test") for call in asked(models, "target"))


def test_no_method_is_left_out():
    assert {case["method"] for case in CASES.values()} == set(METHODS)


def test_it_gains_within_its_estimate_and_sees_only_train(bench, models, case):
    run = bench.finish(**case)
    assert run["best_version"] != run["seed_version"]
    assert run["test"]["best"] > run["test"]["seed"] or run["test"]["shrink"]
    assert all(step["stages"] and step["summary"] for step in bench.steps)

    shown = " ".join(call.prompt for call in models.calls_to("optimizer"))
    assert not any(f"{split}-" in shown for split in ("val", "test", "regression"))
    order = [routing.split_of(call) == "test" for call in asked(models, "target")]
    assert order == sorted(order)
    needed = MethodChoice(**SHORT, method=case["method"]).rollouts_needed(SIZES)
    assert needed is None or searched(models) <= needed


def test_stopped_at_every_stage_it_pays_for_nothing_twice(bench, lab, models, script, case):
    lab.connect(models.url.replace("/v1", "/v2"), "control")  # shares no cache
    expected = bench.finish(**case, target="control:target", optimizer="control:optimizer")
    expected_calls, stages = paid_for(models), []
    models.answered.clear()

    def respond(call):
        stage = routing.split_of(call) if call.model == "target" else role_of(call)
        if stages[-1:] != [stage]:
            stages.append(stage)
            lab.draining.set()
        return script(call)

    models.respond = respond
    run, turns = bench.start(**case), 0
    while lab.work():
        lab.draining.clear()
        turns += 1
    assert turns >= len(stages) - 1 > 3
    assert paid_for(models) == expected_calls
    assert lab.steps(run) == bench.steps
    ending = ("test", "best_version", "stop_reason", "notes")
    assert [lab.run(run)[key] for key in ending] == [expected[key] for key in ending]


def test_a_cap_on_rollouts_holds_and_the_verdict_still_comes(bench, models, case):
    cap = 10 if "objective" in case else 22
    run = bench.finish(**case, max_rollouts=cap)
    assert "rollouts" in run["stop_reason"]
    assert searched(models) <= cap
    assert run["test"]["n"] == SIZES["test"]


def test_a_dollar_cap_covers_the_optimizer(bench, lab, models, case):
    free, dear = ({"input_per_million": p, "output_per_million": p} for p in (0.001, 10**4))
    lab.connect(models.url, "paid", prices={"target": free, "optimizer": dear})
    run = bench.finish(**case, target="paid:target", optimizer="paid:optimizer", max_usd=50)
    assert (run["stop_reason"], run["test"]["n"]) == ("Reached the dollar cap.", SIZES["test"])
    assert run["usage"]["usd"] <= 50


@pytest.mark.parametrize("cut_off", [False, True])
def test_unusable_replies_fail_the_run_and_never_become_edits(bench, lab, models, case, cut_off):
    def respond(call):
        reply = Script()(call)
        if call.model == "target":
            return reply
        whole = {"content": reply} if isinstance(reply, str) else reply
        return whole | {"finish_reason": "length"} if cut_off else "I would add a rule."

    models.respond = respond
    run = lab.finish(bench.start(**case))
    assert (run["status"], run["best_version"]) == ("failed", run["seed_version"])
    assert "never gave a usable answer" in run["stop_reason"]
    assert not lab.edits(run)


def test_a_hopeless_optimizer_does_not_use_up_the_schedule(bench, lab, script):
    script.agent = "Hello."
    run = lab.finish(bench.start(method="lite", lite={"rounds": 50, "patience": 50}))
    assert (run["status"], run["steps"]) == ("failed", 8)
