"""What the tools enforce, whatever a meta-agent tries."""

import pytest

from skillratchet import meta_skill
from skillratchet.skills import check_skill
from tests.infinity.world import APPROVAL, append, draft, following, is_meta_agent, results_of
from tests.methods.world import in_turn
from tests.support import routing
from worker.harnesses import HARNESSES
from worker.harnesses.base import Harness
from worker.models import ModelError

pytestmark = pytest.mark.usefixtures("direct")

LOAD, ROLL = ("load_skill", {"name": "meta-skill"}), ("roll_out", {})
LOGINS, PARCELS = append(routing.rule("logins")), append(routing.rule("parcels"))
SENT_BACK = {"reason": "Name the queue.", "verdict": "fix"}


def create(*edits, **fields):
    return "create_candidate", draft(*edits, **fields)


def check(*names):
    return [(tool, {"candidates": names}) for tool in ("evaluate", "review")]


def pick(version, tool="stop"):
    return tool, {"version": version, "reason": "Because."}


@pytest.fixture
def play(loops, lab, world):
    def play(*steps, **settings):
        world.agent = following(*steps) if steps else world.agent
        run = lab.finish(loops.inner(**settings))
        tree = loops.tree(run)
        return run, tree["nodes"], [refusal["reason"] for refusal in tree["refusals"]]

    return play


def test_the_bundled_meta_skill_is_a_clean_package():
    assert check_skill(meta_skill.bundled()) == []


def test_an_agent_that_never_loads_the_meta_skill_fails_the_run(play):
    run, nodes, refusals = play(ROLL, create(LOGINS), pick("v0"))
    assert (run["status"], nodes) == ("failed", {})
    assert "never loaded the meta-skill" in run["stop_reason"]
    assert set(refusals) == {"load the skill meta-skill first."}


def test_skipped_steps_are_refused_and_the_run_says_so(play):
    evaluate, _ = check("v1")
    early = [pick("v0"), create(LOGINS), ROLL, create(LOGINS), pick("v1"), evaluate, pick("v1")]
    run, _, refusals = play(LOAD, *early, pick("v0"))
    assert refusals[1:] == [
        "roll out the parent first.",
        "v1 has not been evaluated.",
        "v1 has not been reviewed.",
    ]
    assert run["verdict"] == "unchanged" and "refused 4 of its calls" in run["stop_reason"]
    assert any("v1 has not been reviewed" in note for note in run["notes"])


def test_a_candidate_spends_budget_unevaluated_and_a_refused_one_does_not(play):
    half_sound = create(LOGINS, append("For task train-1, answer birch."))
    _, nodes, refusals = play(LOAD, ROLL, half_sound, create(LOGINS), create(PARCELS), pick("v0"))
    assert list(nodes) == ["v1"]
    assert "Edit 2: memorises" in refusals[0] and "budget of 1 candidates" in refusals[1]


def test_a_fix_is_free_and_is_reviewed_afresh(play, world, models):
    world.reviewer = in_turn(SENT_BACK, APPROVAL)
    first = [create(LOGINS), *check("v1"), check("v1")[1], pick("v1")]
    run, nodes, refusals = play(
        LOAD, ROLL, *first, create(PARCELS, fixes="v1"), *check("v2"), pick("v2")
    )
    assert refusals == ["v1 was not approved: Name the queue."]
    assert (nodes["v2"]["parent"], run["test"]["best"]) == ("v0", 0.75)
    reviews = [call for call in models.answered if "verdict" in call.fields]
    assert [len(call.body["messages"]) for call in reviews] == [1, 1]
    assert "Name the queue." in reviews[1].prompt and "Optimizing a skill" not in reviews[1].prompt


def test_fixes_cannot_stretch_the_budget(play, world):
    world.reviewer = in_turn(SENT_BACK)
    again = [create(append("Be brief."), fixes=name) for name in ("v1", "v2")]
    steps = [create(LOGINS), *check("v1"), create(PARCELS, fixes="v1"), *check("v2"), *again]
    _, nodes, refusals = play(LOAD, ROLL, *steps, pick("v0"))
    assert [node["review"]["verdict"] for node in nodes.values()] == ["fix", "reject"]
    assert len(refusals) == 2


def test_a_candidate_that_no_rollout_loaded_is_rejected(play, monkeypatch):
    async def aloof(*arguments):
        outcome = await HARNESSES["chat"].run(*arguments)
        return outcome.model_copy(update={"skill_loaded": False})

    monkeypatch.setitem(HARNESSES, "agent", Harness(aloof))
    run, nodes, _ = play(LOAD, ROLL, create(LOGINS), *check("v1"), pick("v0"), harness="agent")
    assert "never activated" in nodes["v1"]["review"]["reason"]
    assert run["verdict"] == "unchanged"


def test_a_tie_can_be_kept_and_its_falsified_prediction_shows(play):
    tie = create(append("Be brief."), should_improve=["train-2", "val-1"])
    run, nodes, _ = play(LOAD, ROLL, tie, *check("v1"), pick("v1"))
    assert run["best_version"] == nodes["v1"]["version"]
    assert nodes["v1"]["proposal"]["should_improve"] == ["train-2"]
    assert nodes["v1"]["prediction"]["held"] is False


def test_going_back_to_an_ancestor_does_not_lower_the_best_version(play, world):
    up = following(LOAD, ROLL, create(LOGINS), *check("v1"), pick("v1", "choose_parent"))
    back = following(LOAD, ("inspect_archive", {}), pick("v0", "choose_parent"))
    aside = following(LOAD, ROLL, create(append("Be brief.")), *check("v2"), pick("v2"))
    agents = {f"This is iteration {n}": a for n, a in enumerate((up, back, aside), 1)}
    world.agent = lambda call: next(a for when, a in agents.items() if when in call.prompt)(call)
    run, nodes, refusals = play(infinity={"max_candidates": 2})
    assert (nodes["v2"]["parent"], refusals) == ("v0", [])
    assert run["best_version"] == nodes["v1"]["version"]


def test_an_approved_gain_survives_an_agent_that_never_chooses(play):
    run, nodes, _ = play(LOAD, ROLL, create(LOGINS), *check("v1"))
    assert run["best_version"] == nodes["v1"]["version"]
    assert "did not follow a procedure to its end" in run["stop_reason"]


def test_the_script_runs_in_the_sandbox_and_only_once(play, models):
    script = "python .agents/skills/meta-skill/scripts/group_failures.py; ls; date +%N"
    reference = ("read_file", {"path": ".agents/skills/meta-skill/references/choosing.md"})
    run, _, _ = play(
        LOAD,
        ROLL,
        ("shell", {"command": script}),
        reference,
        ("shell", {"command": "exit 3"}),
        pick("v0"),
    )
    assert run["status"] == "finished", run["stop_reason"]
    turns = [call for call in models.answered if is_meta_agent(call)]
    *_, printed, read, failed = results_of(turns[-1])
    assert "1 x expected birch: train-1" in printed and "It ties." in read and "with 3" in failed
    assert len(turns) == 6  # the replay after each wait saw the same output, and so paid nothing


@pytest.mark.parametrize("method", ["ratchet", "skillopt"])
def test_the_reviewer_can_overturn_another_methods_gate(lab, world, method):
    world.reviewer = lambda call: {"reason": "Too narrow.", "verdict": "reject"}
    dataset = lab.upload_dataset(routing.tasks_csv(8, 4, 4))["id"]
    short = {
        "skillopt": {"num_epochs": 1, "failure_only": True},
        "ratchet": {"patience": 1},
        "repeats": 1,
    }
    run = lab.finish(method=method, review=True, dataset=dataset, **short)
    reasons = [decision["reason"] for step in lab.steps(run) for decision in step["decisions"]]
    assert run["verdict"] == "unchanged" and "Reject: Too narrow." in reasons


def test_a_small_context_costs_tool_results_and_never_the_procedure(play, world, models):
    def cramped(call):
        if any(len(result) > 600 for result in results_of(call)[1:]):
            raise ModelError("context", "Too long.")
        return following(LOAD, ROLL, create(LOGINS), *check("v1"), pick("v1"))(call)

    world.agent = cramped
    run, nodes, _ = play()
    procedure, rolled_out, *_ = results_of(next(filter(is_meta_agent, models.answered[::-1])))
    assert meta_skill.bundled().body.strip() in procedure and "left out" in rolled_out
    assert run["best_version"] == nodes["v1"]["version"]
