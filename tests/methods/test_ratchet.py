import json

import pytest

from tests.support import routing


def unique_answers(**sizes):
    """The routing world with an answer of its own for each task, so that none is a label."""
    rows = [row.split(",") for row in routing.tasks_csv(**sizes).splitlines()[1:]]
    lines = [f"{id},{text},{queue}/{id},{split}" for id, text, queue, split in rows]
    return "\n".join(["id,input,expected,split", *lines])


def edit(content, *evidence, **fields):
    return {"op": "append", "content": content, "evidence": list(evidence)} | fields


@pytest.fixture
def optimize(lab, models):
    """Runs ratchet with an optimizer that proposes these patches in turn, and then nothing."""

    def run(*patches, target=routing.target, skill=routing.SKILL, tasks=None, **settings):
        remaining = iter(patches)

        def respond(call):
            if "edits" in call.fields:
                return json.dumps({"edits": next(remaining, [])})
            task = routing.MESSAGE.search(call.last)
            return f"{target(call)}/{task[1]}-{task[2]}" if task else "OK"

        models.respond = respond
        dataset = lab.upload_dataset(tasks or unique_answers())["id"]
        finished = lab.finish(skill=lab.upload_skill(skill)["id"], dataset=dataset, **settings)
        assert finished["status"] == "finished", finished["stop_reason"]
        return finished | {
            "fates": [(e["content"] or e["target"], e["fate"]) for e in lab.edits(finished)]
        }

    return run


LOGINS, PARCELS = routing.rule("logins"), routing.rule("parcels")
FIX_LOGINS = edit(LOGINS, "train-1", "train-5")
FIX_PARCELS = edit(PARCELS, "train-2", "train-6")


def test_failures_that_share_a_label_are_asked_about_together(lab, models):
    run = lab.finish()
    asked = [call for call in models.calls_to("optimizer") if "topic" in call.fields]
    topics = [{topic for *_, topic in routing.MESSAGE.findall(call.prompt)} for call in asked]
    assert sorted(map(sorted, topics)) == [["invoices"], ["logins"], ["parcels"]]
    assert (run["stop_reason"], run["test"]["best"]) == ("No train task fails any more.", 1)


def test_a_skill_that_already_passes_costs_one_pass_over_train(lab, models):
    solved = routing.SKILL + "\n".join(map(routing.rule, routing.QUEUES))
    run = lab.finish(skill=lab.upload_skill(solved)["id"])
    assert (run["verdict"], run["steps"], run["usage"]["rollouts"]) == ("unchanged", 0, 16 + 32)


def test_an_edit_that_fixes_nothing_never_reaches_val(optimize, models):
    run = optimize([edit("Be careful.", "train-1", "train-2")])
    assert (run["fates"], run["verdict"]) == ([("Be careful.", "no_fix")], "unchanged")
    assert "val" not in map(routing.split_of, models.calls_to("target"))


def test_an_edit_that_memorises_a_task_is_dropped_unrun(optimize, models):
    run = optimize([edit("For the first one say birch/train-1.", "train-1")])
    assert run["fates"][0][1] == "memorises"
    assert not any("first one" in call.prompt for call in models.calls_to("target"))


@pytest.mark.parametrize("evidence", [["train-1"], [], ["no-such-task"]])
def test_a_good_edit_with_poor_citations_is_kept(optimize, evidence):
    everything = "\n".join(map(routing.rule, routing.QUEUES))
    assert optimize([edit(everything, *evidence)])["test"]["best"] == 1


def test_a_second_cure_for_one_cause_is_not_kept(optimize):
    again = edit("For logins: answer birch", "train-1", "train-5")
    assert [fate for _, fate in optimize([FIX_LOGINS, again])["fates"]] == ["kept", "no_fix"]


def test_a_bundle_that_loses_is_split_and_its_good_half_kept(optimize):
    def target(call):
        poisoned = PARCELS in call.system and routing.split_of(call) == "val"
        return "nothing" if poisoned else routing.target(call)

    run = optimize([FIX_LOGINS, FIX_PARCELS], target=target)
    assert run["fates"] == [(LOGINS, "kept"), (PARCELS, "lost")]


def test_a_task_that_an_edit_broke_joins_the_pool(optimize, models):
    optimize(
        [edit(f"{LOGINS}\n{PARCELS}\n- refunds: answer delta", "train-1", "train-2", "train-5")]
    )
    questions = [call.prompt for call in models.calls_to("optimizer") if call.fields]
    assert "about refunds" not in questions[0]
    assert "about refunds" in questions[-1]


def test_a_broken_regression_task_vetoes_a_better_mean(optimize, lab):
    def target(call):
        broken = LOGINS in call.system and routing.split_of(call) == "regression"
        return "nothing" if broken else routing.target(call)

    guarded = "\nregression-0,Message regression-0 is about refunds.,amber/regression-0,regression"
    run = optimize([FIX_LOGINS], target=target, tasks=unique_answers() + guarded)
    (decision,) = lab.steps(run)[0]["decisions"]
    assert decision["comparison"]["difference"] > 0
    assert (decision["outcome"], decision["conditions"][-1]["passed"]) == ("reject", False)


def test_an_edit_that_a_later_one_makes_needless_is_pruned(optimize):
    both = edit("For logins: answer birch, and parcels: answer cedar", "train-2", "train-6")
    run = optimize([FIX_LOGINS, both])
    assert run["fates"][-1] == (LOGINS, "kept")
    assert (len(run["fates"]), run["test"]["best"]) == (3, 0.75)


def test_a_new_file_is_tested_with_the_edit_that_names_it(optimize):
    def target(call):
        return routing.target(call) if "See queues.md" in call.system else "amber"

    reference = edit(LOGINS, "train-1", "train-5", path="references/queues.md")
    run = optimize([reference, edit("See queues.md.")], target=target)
    assert [fate for _, fate in run["fates"]] == ["kept", "kept"]


def test_locked_text_and_the_growth_cap_hold(optimize):
    locked = routing.SKILL + "\n<!-- LOCK_START -->\nNever promise money.\n<!-- LOCK_END -->\n"
    patch = [
        edit("", op="delete", target="Never promise money."),
        edit(f"{LOGINS} " + "word " * 4000),
    ]
    assert [fate for _, fate in optimize(patch, skill=locked)["fates"]] == ["protected", "too_long"]


def many_tasks():
    return unique_answers(train=120)


def test_with_many_tasks_an_edit_that_fixes_only_its_own_is_not_kept(optimize):
    def target(call):
        lucky = "Mind the first." in call.system and "Message train-1 " in call.last
        return "birch" if lucky else routing.target(call)

    patches = [[edit("Mind the first.", "train-1")]] * 3
    run = optimize(*patches, target=target, tasks=many_tasks(), ratchet={"batch": 100})
    assert run["verdict"] == "unchanged" and run["fates"][0][1] == "no_fix"


def test_with_many_tasks_a_sound_edit_that_cites_one_is_found_by_the_rest(optimize):
    run = optimize([edit(LOGINS, "train-1")], tasks=many_tasks(), ratchet={"batch": 100})
    assert run["fates"] == [(LOGINS, "kept")]


def test_an_optimizers_prompts_differ_only_after_the_skill(optimize, models):
    optimize()
    first, second, *_ = (call.prompt for call in models.calls_to("optimizer") if call.fields)
    assert first != second and second.startswith(first[: first.index("</skill>")])


def test_an_edit_gets_no_credit_for_failures_that_an_earlier_one_fixed(optimize):
    idle = edit("Be careful.", "train-9", "train-13", "train-17", "train-21")
    run = optimize([FIX_LOGINS], [idle], tasks=unique_answers(train=24), ratchet={"batch": 100})
    assert ("Be careful.", "no_fix") in run["fates"]


def test_under_a_time_cap_the_first_fix_is_raced_at_once(optimize, lab):
    run = optimize(
        [FIX_LOGINS],
        [FIX_PARCELS],
        tasks=unique_answers(train=40),
        ratchet={"batch": 100},
        max_minutes=60,
    )
    assert [len(step["edits"]) for step in lab.steps(run)[:2]] == [1, 1]
