"""Each mechanism of HarnessOpt, on a harness that hides the skill's rules from the model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.gates.flags import unflagged, words_in_strings
from tests.methods import harness
from tests.methods.harness import CODE, CUT, approve_every_brief, decision, patch
from tests.methods.world import asked, in_turn
from tests.support import routing
from tests.support.browser import logged_in, person
from worker.methods.harnessopt.patch import TRIES


@pytest.fixture
def start(bench, in_process):
    def start(folder=None, **options):
        custom = bench.custom(folder)
        options = {"rounds": 0} | options
        return bench.start(harness.SKILL, method="harnessopt", harness=custom, harnessopt=options)

    return start


@pytest.fixture
def finish(bench, lab, start):
    def finish(**options):
        approve_every_brief(lab)
        return bench.ended(start(**options))

    return finish


def test_in_the_sandbox_an_approved_patch_improves_the_harness(bench, lab):
    approve_every_brief(lab)
    settings = {"harness": bench.custom(), "harnessopt": {"rounds": 0, "smoke_tasks": 1}}
    tasks = routing.tasks_csv(train=2, val=2, test=2)
    run = bench.finish(skill=harness.SKILL, tasks=tasks, method="harnessopt", **settings)
    assert (run["test"]["seed"], run["test"]["best"]) == (0.5, 1)
    assert "WHOLE_SKILL = True" in bench.best.files["harness.py"].text
    assert bench.version(run["settings"]["harness"]["frozen_skill"]).text == harness.SKILL


def test_no_patch_is_written_and_no_worker_held_until_a_person_approves(lab, models, start):
    run = lab.finish(start())
    path = f"/runs/{run['id']}"
    assert (run["status"], run["briefs"][0]["status"]) == ("awaiting_approval", "waiting")
    assert {f"train-{n}" for n in (1, 5)} == set(run["briefs"][0]["decisions"][0]["evidence"])
    assert lab.request("POST", f"{path}/resume").status_code == 409
    assert not lab.claim() and not asked(models, "patch")

    person(lab, "Mia", "member").submit(
        f"/p/{lab.project_id}{path}/brief", answer="approve", brief="1", comment="Keep it short."
    )
    assert lab.request("POST", f"{path}/approve").status_code == 409
    run = lab.finish(run)
    assert run["test"]["best"] > run["test"]["seed"]
    assert (run["briefs"][0]["status"], run["briefs"][0]["answered_by"]) == ("approved", "Mia")
    assert "Keep it short." in asked(models, "patch")[0].prompt
    assert "approved the brief of run" in lab.get("/events")["items"][0]["action"]
    assert len(asked(models, "attribute")) == 1


def test_a_declined_brief_is_rewritten_from_the_comment(lab, models, script, start):
    script.brief = {"decisions": [decision("<x-evil>")]}
    run = lab.finish(start(max_briefs=2))
    path = f"/runs/{run['id']}"
    assert "&lt;x-evil" in logged_in(lab).read(f"/p/{lab.project_id}{path}")
    assert lab.request("POST", f"{path}/decline", json={}).status_code == 422
    lab.post(f"{path}/decline", json={"comment": "No longer prompts."})
    assert lab.finish(run)["status"] == "awaiting_approval"
    assert "No longer prompts." in asked(models, "brief")[1].prompt
    assert lab.request("POST", f"{path}/approve", json={"brief": 1}).status_code == 409
    lab.post(f"{path}/decline", json={"comment": "No.", "brief": 2})
    run = lab.finish(run)
    assert (run["verdict"], run["stop_reason"]) == ("unchanged", "Every brief was declined.")
    assert not asked(models, "patch")


def test_a_brief_has_three_decisions_at_most_each_on_a_failure_of_the_harness(lab, script, start):
    groundless = decision("Add a rule.", evidence=["train-2", "val-1"])
    script.brief = {"decisions": [groundless, *(decision(str(n)) for n in range(4))]}
    [brief] = lab.finish(start())["briefs"]
    assert [each["change"] for each in brief["decisions"]] == ["0", "1", "2"]


def test_the_skills_failures_are_listed_and_never_patched(bench, models, finish):
    run = finish(rounds=5, patience=1)
    listed = [note.split()[5] for note in run["notes"] if note.startswith("For a skill run")]
    assert sorted(listed) == ["train-2", "train-3", "train-6", "train-7"]
    assert ["parcels" in call.prompt for call in asked(models, "patch")] == [False]
    assert [step["summary"] for step in bench.steps[1:]] == ["Round 0: kept.", "Round 1: no patch."]


def test_with_no_failure_of_the_harness_no_one_is_asked(lab, start):
    whole = {"harness.py": CODE.replace('.split("- ")[0]', "")}
    run = lab.finish(start(whole))
    assert (run["verdict"], run["briefs"]) == ("unchanged", [])


def with_edit(**edit):
    return patch() | {"edits": [*patch()["edits"], {"op": "append"} | edit]}


REFUSED = [
    (with_edit(path="environment.py", content="X = 1"), "protected"),
    (with_edit(path="prompt.txt", content="Be right."), "protected"),
    (with_edit(op="replace", target="chat(asked)", content="chat([])"), "unflagged"),
    (with_edit(content="".join(f"X{n} = 1\n" for n in range(9))), "too_long"),
    (patch(f"rules += '{'think ' * 61}'"), "instructs"),
    (patch("rules = 'train-5'"), "memorises"),
    (patch(evidence=["train-2"]), "no_evidence"),
]


def test_the_diff_guard_refuses_a_whole_patch_and_says_why(bench, models, script, finish):
    script.patch = in_turn(*(refused for refused, _ in REFUSED for _ in range(TRIES)))
    finish(rounds=len(REFUSED) - 1, patience=9, max_lines=10, allowlist=["harness.py", "*.txt"])
    fates = [{edit["fate"] for edit in step["edits"]} for step in bench.steps[1:]]
    assert fates == [{fate} for _, fate in REFUSED] and not bench.decisions
    assert bench.edits[0]["detail"] in asked(models, "patch")[1].prompt


@pytest.mark.parametrize("line", ["rules = 1 / 0", "return 'birch'"])
def test_the_smoke_run_stops_a_crash_or_a_made_up_answer_before_val(
    bench, lab, script, finish, line
):
    script.patch = patch(line)
    run = finish()
    [made] = bench.decisions
    assert (made["gate"], made["outcome"], run["verdict"]) == ("smoke run", "reject", "unchanged")
    tried = lab.get(f"/runs/{run['id']}/rollouts", version=made["candidate"])["items"]
    assert [rollout["split"] for rollout in tried] == ["train"] * 5


def test_a_flat_round_0_is_rolled_back_and_the_next_starts_from_the_seed(
    bench, models, script, finish
):
    script.patch = in_turn(patch("rules += ' '", "PAD"), patch())
    finish(rounds=1)
    assert bench.outcomes == ["flat", "accept"]
    assert bench.decisions[0]["threshold"] == 0.05
    assert "PAD" not in bench.best.files["harness.py"].text
    assert "PAD: Show all" in asked(models, "patch")[1].prompt


def test_other_setups_are_refused_with_the_cause(bench, lab):
    custom, frozen = bench.custom(), {"name": "custom", "frozen_skill": "0"}
    for setup, cause in [
        ({"harness": "agent"}, "--harness FOLDER"),
        ({}, "--harness FOLDER"),
        ({"harness": custom, "harnessopt": {"allowlist": ["*.md"]}}, "matches none"),
        ({"harness": custom, "objective": "shrink"}, "cannot shrink"),
        ({"harness": frozen, "method": "lite"}, "takes `harnessopt`"),
    ]:
        refusal = lab.request("POST", "/runs", json=lab.run_request(method="harnessopt") | setup)
        assert refusal.status_code == 422 and cause in refusal.json()["detail"]


@pytest.mark.parametrize(
    ("new", "behind_the_flag"),
    [
        (CODE.replace(CUT, f"    if NEW:\n        rules = 1\n    else:\n    {CUT}"), True),
        (
            CODE.replace("task.prompt", "tidy(task) if NEW else task.prompt") + "def tidy(t): 1",
            True,
        ),
        ("import re\n" + CODE.replace(CUT, f"{CUT}\n    if NEW and rules: rules = re"), True),
        (CODE.replace(CUT, f"{CUT}\n    if NEW or rules: rules = 1"), False),
        (CODE.replace(CUT, "    if NEW:\n        rules = 1"), False),
        (CODE + "def run(task, skill, model): 1", False),
        (CODE + "from other import *", False),
        (CODE + "print(1)", False),
        (CODE + "if NEW:", False),
    ],
)
def test_a_flag_must_undo_the_whole_change(new, behind_the_flag):
    problem = unflagged({"h.py": CODE}, {"h.py": f"NEW = True\n{new}"}, "NEW")
    assert (problem is None) == behind_the_flag, problem


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text("aNEW=1 \n:(if\0", max_size=20))
def test_any_text_under_the_flag_is_judged_without_an_error(text):
    new = CODE.replace(CUT, f"{CUT}\n    if NEW:\n        {text}")
    assert unflagged({"h.py": CODE}, {"h.py": new}, "NEW")  # which never sets it at the top
    if not unflagged({"h.py": CODE}, {"h.py": f"NEW = True\n{new}"}, "NEW"):
        assert words_in_strings(new) == words_in_strings(CODE)
