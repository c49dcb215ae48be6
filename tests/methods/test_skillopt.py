import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.settings.methods import SkillOptSettings
from skillratchet.skills import LOCK, load_skill
from skillratchet.skills.regions import guarded_text
from tests.methods.world import append, asked, delete, in_turn, skill_in
from tests.support import routing
from tests.support.routing import SKILL, rule
from worker.methods.skillopt import regions
from worker.methods.skillopt.select import learning_rate

SLOW = "<!-- SLOW_UPDATE_START -->\nBe calm.\n<!-- SLOW_UPDATE_END -->"
LOCKED = "<!-- LOCK_START -->\nNever guess.\n<!-- LOCK_END -->"
STAGES = ["Rollout", "Reflect", "Aggregate", "Select", "Update", "Evaluate"]


@pytest.fixture
def run(bench):
    def run(skill=SKILL, tasks=None, **options):
        options = {"num_epochs": 1, "failure_only": True} | options
        return bench.finish(skill=skill, tasks=tasks, method="skillopt", skillopt=options)

    return run


def test_a_step_shows_six_stages_and_keeps_failures_from_successes(run, bench, models, tmp_path):
    run(failure_only=False, minibatch_size=4)
    assert [stage["name"] for stage in bench.steps[0]["stages"]] == STAGES
    shown = [
        (len(routing.MESSAGE.findall(c.prompt)), "refunds" in c.prompt)
        for c in asked(models, "analyst")
    ]
    assert sorted(shown) == [(2, False), (2, True), (4, False)]
    assert bench.outcomes == ["accept_new_best"]
    bench.write(tmp_path)
    assert (tmp_path / "best_skill.md").read_text() == bench.best.text


def test_batches_accumulate_into_one_update(run, bench, models):
    run(batch_size=2, accumulation=2, failure_only=False)
    assert len(bench.outputs("Update")) == 2
    assert max(len(routing.MESSAGE.findall(c.prompt)) for c in asked(models, "analyst")) <= 2


def test_patches_merge_as_a_tree(run, bench, models):
    run(minibatch_size=1, merge_batch_size=2)
    assert len(asked(models, "merge")) == 3 + 1 + 1  # 6 patches, then 3, then 2
    assert {edit["merge_level"] for edit in bench.edits} == {3}


def test_an_unusable_merge_concatenates_with_failures_first(run, bench, script):
    script.analyst = lambda c: {
        "edits": [append("Praise." if "got right" in c.prompt else "Mend.")]
    }
    script.merge = script.rank = "Sorry."
    run(failure_only=False, learning_rate=1)
    assert [(e["content"], e["source_type"], e["fate"]) for e in bench.edits] == [
        ("Mend.", "failure", "lost"),
        ("Praise.", "success", "not_selected"),
    ]


def test_a_merge_cannot_invent_support_or_put_successes_first(run, bench, script):
    script.analyst = {"edits": [append("Mend.")]}
    boasts = append("Praise.", source_type="success", support_count=99, evidence=["val-1"])
    script.merge = {"edits": [boasts, append("Mend.")]}
    run(failure_only=False)
    found = [(e["content"], e["support_count"], e["evidence"]) for e in bench.edits]
    assert found == [("Mend.", 1, []), ("Praise.", 2, [])]


@pytest.mark.parametrize(("scheduler", "kept"), [("constant", "CA"), ("autonomous", "C")])
def test_only_the_top_ranked_edits_stay(run, bench, script, scheduler, kept):
    script.analyst = {"edits": [append("Go.")]}
    script.merge = {"edits": [append(letter) for letter in "ABC"]}
    script.rank = {"selected_indices": [2, 2, 7, -1, 0, 1], "learning_rate": 1}
    run(minibatch_size=3, learning_rate=2, lr_scheduler=scheduler)
    assert "".join(e["content"] for e in bench.edits if e["fate"] != "not_selected") == kept


@pytest.mark.parametrize(
    ("scheduler", "rates"),
    [("cosine", [10, 9, 6, 3, 2]), ("linear", [10, 8, 6, 4, 2]), ("constant", [10] * 5)],
)
def test_the_learning_rate_follows_its_schedule(scheduler, rates):
    options = SkillOptSettings(learning_rate=10, lr_scheduler=scheduler)
    assert [learning_rate(options, step, 5) for step in range(5)] == rates


def test_step_edits_cannot_reach_the_regions_or_the_front_matter(run, bench, script):
    edits = [delete("Be calm."), delete("name: router"), delete("Absent."), append(rule("logins"))]
    script.analyst = {"edits": edits}
    run(f"{SKILL}\n{SLOW}\n")
    assert bench.fates == ["protected", "invalid", "target_missing", "kept"]
    assert bench.best.text.endswith(f"{rule('logins')}\n\n{SLOW}\n")


@pytest.mark.parametrize("mode", ["rewrite_from_suggestions", "full_rewrite_minibatch"])
def test_a_rewrite_keeps_the_front_matter_and_the_regions(run, bench, mode):
    run(f"{SKILL}\n{SLOW}\n", skill_update_mode=mode, minibatch_size=3)
    assert (bench.best.name, bench.run["test"]["best"]) == ("router", 0.75)
    assert bench.best.body.startswith("Pick a queue.") and SLOW in bench.best.body


def test_a_rewrite_that_drops_a_locked_passage_is_refused(run, bench):
    run(f"{SKILL}\n{LOCKED}\n", skill_update_mode="full_rewrite_minibatch")
    assert (bench.fates, bench.run["verdict"]) == (["protected"], "unchanged")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from([*f"{SLOW}\n{LOCKED}".split("\n"), "---", "<!--APPENDIX_END-->"])))
def test_no_text_can_break_out_of_a_body_or_a_region(lines):
    skill, text = load_skill("s.md", f"{SKILL}\n{LOCKED}\n\n{SLOW}\n".encode()), "\n".join(lines)
    for edited in (
        regions.with_body(skill, text),
        regions.with_region(skill, regions.APPENDIX, text),
    ):
        if edited:
            closed = [LOCK, regions.SLOW_UPDATE]
            assert guarded_text(edited.text, closed) == guarded_text(skill.text, closed)
            assert edited.front_matter == skill.front_matter
            assert len(regions.APPENDIX.markers(edited.text)) in (0, 2)


def test_rejected_edits_are_shown_until_the_epoch_ends(run, models, script):
    script.analyst = {"edits": [append("Guess boldly.")]}
    run(num_epochs=2, batch_size=4)
    assert ["Guess boldly." in c.prompt for c in asked(models, "analyst")] == [False, True] * 2


@pytest.mark.parametrize(("content", "fate"), [(rule("parcels"), "kept"), ("Be calm.", "lost")])
def test_the_slow_update_starts_in_epoch_two_and_is_gated(run, bench, script, content, fate):
    script.analyst = in_turn({"edits": []}, {"edits": [append(rule("logins"))]})
    script.slow_update = {"slow_update_content": content}
    run(num_epochs=2)
    (groups,) = bench.outputs("Compare epochs")
    sizes = {name: len(tasks) for name, tasks in groups.items()}
    assert sizes == {"regressed": 0, "still failing": 4, "improved": 2, "stable": 2}
    assert bench.fates == ["kept", fate]
    assert regions.inside(bench.best, regions.SLOW_UPDATE) == (content if fate == "kept" else "")


def test_a_rise_that_does_not_reach_the_best_moves_only_the_current(run, bench, script):
    nothing = {"edits": []}
    script.analyst = in_turn(nothing, nothing, {"edits": [append(rule("logins"))]})
    script.slow_update = {"slow_update_content": "- refunds: answer delta"}
    run(num_epochs=3, slow_update_gate_with_selection=False)
    assert (bench.outcomes, bench.run["verdict"]) == (["accept"], "unchanged")


def test_memory_reaches_the_next_epoch_and_never_the_skill(run, bench, models):
    run(num_epochs=3, use_slow_update=False)
    analysts = asked(models, "analyst")
    assert ["Short rules work." in call.prompt for call in analysts] == [False, False, True]
    assert "Short rules" not in bench.best.text + skill_in(analysts[-1])
    assert (len(asked(models, "memory")), asked(models, "slow_update")) == (1, [])


@pytest.mark.parametrize("aware", [True, False])
def test_a_lapse_adds_a_reminder_to_the_appendix(run, bench, script, aware):
    script.analyst = json.dumps({"edits": [append(rule("logins"))], "reminders": ["One word."] * 2})
    run(use_skill_aware_reflection=aware)
    assert regions.inside(bench.best, regions.APPENDIX) == "- One word." * aware
    assert rule("logins") in regions.open_body(bench.best.text)


def test_it_stops_once_nothing_could_beat_the_best(run, bench, script):
    script.target = routing.target
    assert "Every val task passes" in run(num_epochs=4)["stop_reason"]
    assert len(bench.steps) == 1
