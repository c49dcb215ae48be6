"""An outage is not a wrong answer."""

import json

import pytest

from tests.support import routing
from tests.support.model_server import Refusal


def refusing(when, refusal):
    return lambda call: refusal if when(call) else routing.respond(call)


def resume(lab, run):
    return lab.finish(lab.post(f"/runs/{run['id']}/resume"))


def test_an_error_enters_no_mean_and_no_cache(lab, models):
    models.respond = refusing(lambda call: "val-1 " in call.last, Refusal(500))
    first = lab.finish(kind="evaluate")
    assert (first["score"]["n"], first["score"]["mean"]) == (11, pytest.approx(3 / 11))
    assert first["usage"]["errors"] == 1
    assert any("1 of 12 val tasks are left out" in note for note in first["notes"])

    models.respond = routing.respond
    second = lab.finish(kind="evaluate")
    assert (second["score"]["n"], second["usage"]["cached"]) == (12, 11)


def test_errors_on_one_side_only_do_not_become_a_gain(lab, models):
    seed = lab.upload_skill()
    lab.upload_skill(routing.SKILL + "\nBe brief.\n")
    hard_for_seed = lambda c: "Be brief" in c.system and "logins" in c.last  # noqa: E731
    models.respond = refusing(hard_for_seed, Refusal(500))
    run = lab.finish(kind="evaluate", skill=seed["id"], against=seed["version"])
    assert (run["against"]["n"], run["against"]["difference"]) == (9, 0)


@pytest.mark.parametrize("status", [401, 503])
@pytest.mark.parametrize("model", ["target", "optimizer"])
def test_a_dead_model_pauses_the_run_with_the_cause_and_it_resumes(lab, models, model, status):
    dead = lambda call: call.model == model and len(models.answered) > 8  # noqa: E731
    models.respond = refusing(dead, Refusal(status, "Out of order."))
    run = lab.finish()
    assert (run["status"], run["verdict"]) == ("paused", None)
    assert f"lab:{model}" in run["stop_reason"]
    assert "Out of order" in run["stop_reason"]

    models.respond = routing.respond
    run = resume(lab, run)
    assert (run["verdict"], run["test"]["n"], run["test"]["best"]) == ("improved", 32, 1)


def test_many_refused_requests_pause_even_if_the_model_answers_others(lab, models):
    models.respond = refusing(routing.split_of, Refusal(400, "Filtered."))
    run = lab.finish(kind="evaluate")
    assert run["status"] == "paused"
    assert "Filtered" in run["stop_reason"]


@pytest.mark.parametrize(
    "reply",
    [
        Refusal(400, "This model's maximum context length is 8 tokens."),
        {"content": "amber", "finish_reason": "length"},
    ],
)
def test_a_failure_that_the_skill_causes_scores_zero(lab, models, reply):
    models.respond = lambda call: reply if isinstance(reply, Refusal) else dict(reply)
    run = lab.finish(kind="evaluate")
    assert (run["score"]["n"], run["score"]["mean"], run["usage"]["errors"]) == (12, 0, 0)


@pytest.mark.parametrize(
    "reply",
    [
        {"content": "Let me think"},
        {"content": json.dumps({"topic": "logins"}), "finish_reason": "length"},
    ],
)
def test_an_unusable_optimizer_is_no_quiet_lack_of_improvement(lab, models, reply):
    models.respond = lambda c: dict(reply) if c.model == "optimizer" else routing.target(c)
    run = lab.finish()
    assert run["status"] == "failed"
    assert "never gave a usable answer" in run["stop_reason"]
    assert lab.edits(run) == []


def test_a_prompt_too_long_for_the_optimizer_is_shortened(lab, models):
    long_tasks = routing.tasks_csv().replace(".,", "." + " blah" * 4000 + ",")
    too_long = lambda call: call.model == "optimizer" and len(call.prompt) > 20_000  # noqa: E731
    models.respond = refusing(too_long, Refusal(400, "maximum context length exceeded"))
    assert lab.finish(dataset=lab.upload_dataset(long_tasks)["id"])["verdict"] == "improved"


@pytest.mark.parametrize(
    "reply",
    [Refusal(500, "Context size has been exceeded."), {"content": "", "finish_reason": "error"}],
)
def test_a_fault_that_looks_like_the_skills_is_still_an_outage(lab, models, reply):
    models.respond = lambda call: reply if isinstance(reply, Refusal) else dict(reply)
    assert lab.finish(kind="evaluate")["status"] == "paused"


def test_a_small_context_gets_a_lower_limit_instead_of_a_zero(lab, models):
    too_many = lambda c: c.body.get("max_tokens", c.body.get("max_completion_tokens")) > 2048  # noqa: E731
    refusal = Refusal(400, "'max_tokens' is too large. The maximum context length is 4096 tokens.")
    models.respond = refusing(too_many, refusal)
    assert lab.finish()["test"]["best"] == 1


def test_json_in_a_fence_amid_prose_is_read(lab, models):
    wrapped = lambda call: f"Sure:\n```JSON\n{routing.optimizer(call)}\n```\nDone."  # noqa: E731
    models.respond = lambda c: wrapped(c) if c.model == "optimizer" else routing.target(c)
    assert lab.finish()["test"]["best"] == 1


def test_a_version_cannot_hide_its_losses_behind_errors(lab, models):
    def respond(call):
        edited_on_test = routing.split_of(call) == "test" and "answer" in call.system
        if edited_on_test and "refunds" in call.last:
            return Refusal(400, "Filtered.")
        return "amber" if edited_on_test and "logins" not in call.last else routing.respond(call)

    models.respond = respond
    run = lab.finish()
    assert (run["test"]["n"], run["test"]["seed"], run["verdict"]) == (24, 0, "inconclusive")
    assert run["test"]["interval"][0] > 0


def test_a_run_paused_by_a_useless_judge_asks_it_again(lab, models):
    def judged_by(judge):
        return lambda call: judge if call.model == "judge" else routing.target(call)

    rows = "".join(f"Question {n},Is polite,val\n" for n in range(6))
    dataset = lab.upload_dataset("input,rubric,split\n" + rows)
    models.respond = judged_by("Sorry, overloaded.")
    run = lab.finish(kind="evaluate", dataset=dataset["id"], judge="lab:judge")
    asked = len(models.calls_to("judge"))
    assert run["status"] == "paused"
    resume(lab, run)
    assert len(models.calls_to("judge")) > asked
    assert len(models.calls_to("target")) == 6
