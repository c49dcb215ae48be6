"""Graders that ask a model, and assertions."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.harnesses import kit
from tests.support import routing
from tests.support.model_server import Refusal, tool_call
from worker.graders import assertions
from worker.graders.judges import unquoted

RUBRIC = "The reply must apologise once and then offer a refund within five days."
JUDGE = {"judge": "lab:judge"}


def script(models, target, judge):
    def respond(call):
        reply = judge(call) if call.model == "judge" else target(call)
        return json.dumps(reply) if call.model == "judge" and isinstance(reply, dict) else reply

    models.respond = respond


def grade_of(lab, task, **options):
    return kit.only_rollout(lab, kit.evaluate(lab, {"input": "q"} | task, **JUDGE, **options))[
        "grade"
    ]


def test_the_optimizer_gets_the_judges_feedback_but_never_the_rubric(lab, models):
    said = {"feedback": f"Too curt. {RUBRIC}", "score": 3, "passed": False}
    script(models, lambda c: '{"edits": []}' if c.model == "optimizer" else "No.", lambda c: said)
    splits = ["train", "train", "val", "test"]
    tasks = [{"input": f"q{n}", "rubric": RUBRIC, "split": s} for n, s in enumerate(splits)]
    run = lab.finish(dataset=kit.upload_tasks(lab, tasks)["id"], metric="soft", **JUDGE)
    assert run["test"]["seed"] == pytest.approx(0.3)
    prompts = "".join(call.prompt for call in models.calls_to("optimizer"))
    assert "Too curt." in prompts
    assert "refund" not in prompts
    assert all(routing.DEFAULT not in call.prompt for call in models.calls_to("judge"))  # the skill


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text(), st.text(), st.integers(0, 7))
def test_no_quotation_of_the_rubric_survives(before, after, start):
    quoted = " ".join(RUBRIC.split()[start : start + 6])
    assert quoted not in unquoted(f"{before} {quoted} {after}", RUBRIC)


@pytest.mark.parametrize("reply", [Refusal(400), "Looks fine.", {"feedback": "", "score": 11}])
def test_a_judges_fault_is_an_error_and_the_rollout_is_not_paid_for_again(lab, models, reply):
    script(models, lambda call: "Sorry.", lambda call: reply)
    task = {"input": "q", "rubric": RUBRIC}
    (rollout,) = kit.rollouts(lab, kit.evaluate(lab, task, **JUDGE)).values()
    assert (rollout["grade"], "judge" in rollout["error"]) == (None, True)

    script(models, lambda call: "Sorry.", lambda call: {"feedback": "", "score": 9, "passed": True})
    assert kit.evaluate(lab, task, **JUDGE)["score"]["mean"] == 1
    assert len(models.calls_to("target")) == 1


@pytest.mark.parametrize(("likes", "soft"), [("", 0.5), ("mine", 1), ("theirs", 0)])
def test_a_liking_for_the_first_place_decides_nothing(lab, models, likes, soft):
    def judge(call):
        return {"reason": "", "better": "first" if f"<first>\n{likes}" in call.prompt else "second"}

    script(models, lambda call: "mine", judge)
    assert grade_of(lab, {"expected": "theirs"}, grader="pairwise")["soft"] == soft


@pytest.mark.parametrize("good", [True, False])
def test_assertions_are_held_against_the_rollout_and_not_the_skill(lab, models, good):
    output = 'See docs/a.md: {"total": 3} f1 f2 f3 f4' if good else 'Oops {"sum": "3"} f1 f2 f3'

    def judge(call):
        work, _, statement = call.prompt.partition("<statement>\n")
        return {"reason": "Absent.", "holds": statement.split("\n")[0] in work}

    write = tool_call("write_file", path="out/r.txt" if good else "r.txt", content="shipped" * good)
    script(models, kit.in_turn(write, output), judge)
    values = {
        "contains": "TOTAL",
        "not_contains": "oops",
        "regex": r": \d",
        "file_exists": "out/*.txt",
        "json_schema": {"required": ["total"]},
        "script_check": "check.py",
        "path_hit": "docs/a.md",
    }
    assertions = [{"type": kind, "value": value} for kind, value in values.items()]
    assertions += [{"type": "fact_coverage", "facts": ["f1", "f2", "f3", "f4", "f5"]}, "shipped"]
    check = "assert 'See' in input() and open('out/r.txt').read()"
    skill = kit.upload_skill(lab, body='docs/a.md {"total": 3} f4 shipped')
    grade = grade_of(lab, {"assertions": assertions}, files={"check.py": check}, skill=skill)
    assert [check["passed"] for check in grade["checks"]] == [good] * 9
    assert (grade["hard"], grade["soft"]) == (good, good)
    assert "shipped" not in grade["feedback"] + grade["checks"][-1]["name"]


def test_a_check_script_is_sandboxed_under_the_chat_harness(lab, models):
    canary = lab.archive.config.file("canary")
    canary.write_text("secret")
    models.respond = lambda call: "text"
    task = {"assertions": [{"type": "script_check", "value": "check.sh"}]}
    grade = grade_of(lab, task, files={"check.sh": f"cat; cat {canary}"}, harness="chat")
    assert grade["hard"] == 0
    assert "text" in grade["feedback"]
    assert "secret" not in grade["feedback"]


@pytest.mark.parametrize(
    ("reply", "hard", "soft"), [("Invoice", 1, 1), ("invoise", 0, 6 / 7), ("inn", 0, 0)]
)
def test_anls_forgives_a_slip_but_not_another_word(lab, models, reply, hard, soft):
    models.respond = lambda call: reply
    grade = grade_of(lab, {"answers": ["bill", "invoice"]}, grader="anls")
    assert (grade["hard"], grade["soft"]) == (hard, pytest.approx(soft))


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("regex", "(a|aa)+$"),
        ("json_schema", {"additionalProperties": {"pattern": "(a|aa)+$"}}),
        ("json_schema", {"patternProperties": {"(a|aa)+$": {}}, "additionalProperties": False}),
    ],
)
def test_a_pattern_that_runs_away_is_stopped(lab, models, monkeypatch, kind, value):
    monkeypatch.setattr(assertions, "REGEX_SECONDS", 0.05)
    models.respond = lambda call: json.dumps({"a" * 60 + "!": "a" * 60 + "!"})
    grade = grade_of(lab, {"assertions": [{"type": kind, "value": value}]})
    assert (grade["hard"], "took too long" in grade["feedback"]) == (0, True)
