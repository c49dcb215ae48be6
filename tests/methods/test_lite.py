import pytest

from tests.methods.world import Script, append, asked, in_turn, read, skill_in, tool_results, use
from tests.support import routing
from tests.support.routing import rule
from worker.models import ModelError

LOGINS = {"evidence": ["train-1", "train-5"], "checked_against": "train-0"}
SECTIONS = ["## Input", "## Expected", "## Agent output", "## Trace", "## Notes"]


@pytest.fixture
def run(bench):
    def run(tasks=None, **options):
        return bench.finish(tasks=tasks, method="lite", lite={"rounds": 1} | options)

    return run


def patch(*contents, **fields):
    return {"edits": [append(content, **LOGINS | fields) for content in contents]}


def test_the_agent_works_over_the_wire(lab, models):
    models.respond = Script()
    dataset = lab.upload_dataset(routing.tasks_csv(train=8, val=4, test=4))["id"]
    run = lab.finish(dataset=dataset, method="lite", lite={"rounds": 1}, repeats=1)
    assert (run["test"]["seed"], run["test"]["best"]) == (0.25, 0.5)


def test_the_tools_reach_only_train_samples_and_the_skill(run, models, script):
    paths = [
        "samples/failed/train-1.md",
        "skill/SKILL.md",
        "samples/failed/val-1.md",
        "../tasks.csv",
    ]
    script.agent = in_turn(read(*paths), use(("list_files", {})), use(("submit", {"edits": []})))
    run()
    sample, skill, *refused, listing = tool_results(asked(models, "agent")[-1])
    assert sample.startswith(
        "---\nid: train-1\nstatus: failed\nscore: 0\nenv: chat\ntags: [type-1]"
    )
    assert [line for line in sample.splitlines() if line.startswith("##")] == SECTIONS
    assert (skill, refused) == (routing.SKILL, ["Error: there is no such file."] * 2)
    assert (len(listing.splitlines()), listing.count("/train-")) == (9, 8)


@pytest.mark.parametrize(
    ("options", "read"), [({"read_failed": 3, "read_passed": 1}, 4), ({"read_kilobytes": 1}, 4)]
)
def test_reading_is_limited(run, bench, script, options, read):
    script.submit = {"edits": []}
    run(**options)
    assert len(bench.outputs("Patch")[0]) == read


@pytest.mark.parametrize(
    ("submitted", "fate"),
    [
        (patch(rule("logins"), evidence=["train-1", "train-1", "train-0", "val-1"]), "no_evidence"),
        (patch(rule("logins"), checked_against="train-2"), "unchecked"),
        (patch("For train-1, answer birch."), "memorises"),
    ],
)
def test_an_edit_that_breaks_a_rule_is_sent_back_and_then_dropped(
    run, bench, models, script, submitted, fate
):
    script.submit = submitted
    run()
    assert (bench.fates, bench.decisions) == ([fate], [])
    assert fate.replace("_", " ") in asked(models, "agent")[-1].last


def test_a_failure_that_was_not_read_is_no_evidence_until_it_is(run, bench, script):
    submit = use(("submit", patch(rule("logins"))))
    paths = ["samples/failed/train-1.md", "samples/failed/train-5.md", "samples/passed/train-0.md"]
    script.agent = in_turn(submit, read(*paths), submit)
    run()
    assert (bench.fates, bench.outputs("Patch")) == (["kept"], [paths])


def test_the_passed_sample_must_be_of_the_same_type(run, bench, models, script):
    header, *rows = routing.tasks_csv(train=8, val=4, test=4).splitlines()
    typed = [f"{row},{'rare' if row.startswith('train-0') else 'usual'}" for row in rows]
    script.submit = {
        "edits": [*patch("Hm.")["edits"], *patch("Ah.", checked_against="train-4")["edits"]]
    }
    run("\n".join([f"{header},task_type", *typed]))
    assert bench.fates == ["unchecked", "flat"]
    assert "usual" not in asked(models, "agent")[-1].prompt


def test_a_patch_has_at_most_four_edits(run, bench, script):
    script.submit = patch(rule("logins"), *"ABCD")
    run()
    assert bench.fates == ["kept"] * 4 + ["too_many"]


def test_a_patch_that_breaks_its_passed_sample_never_reaches_val(run, bench, script):
    script.submit = patch(rule("logins"), rule("parcels"), "- refunds: answer delta")
    run(rounds=9, patience=2)
    assert [(d["outcome"], d["split"]) for d in bench.decisions] == [("reject", "train")] * 2
    assert bench.run["stop_reason"] == "2 rounds in a row ended in reject."


def test_flat_is_built_on_but_is_neither_the_best_nor_the_bar(run, bench, models):
    run(rounds=2, dead_band=0.4, soft_gain=1)  # each rule gains 0.25
    assert bench.outcomes == ["flat", "accept"]
    assert bench.steps[0]["best_version"] == bench.run["seed_version"]
    assert rule("logins") in skill_in(asked(models, "agent")[-1])


def test_no_patch_is_a_valid_outcome_and_each_round_has_a_new_batch(run, bench, script):
    script.submit = {"edits": []}
    run(rounds=9, patience=3, batch=5)
    assert (bench.run["verdict"], bench.steps[-1]["summary"]) == ("unchanged", "Round 3: no patch.")
    assert len({frozenset(batch) for batch in bench.outputs("Samples")}) == 3


def test_a_conversation_is_shortened_to_fit_the_context(run, bench, script):
    def agent(call):
        if len(call.prompt) > 12_000:
            raise ModelError("context", "Too long.")
        return Script().agent(call)

    script.agent = agent
    run(routing.tasks_csv(train=8, val=4, test=4).replace(".,", f".{' Help!' * 300},"))
    assert len(bench.outputs("Patch")[0]) == 8
    assert bench.fates == ["kept"]
