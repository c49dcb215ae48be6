"""Budgets are hard, and a run that hits one still ends with its verdict."""

import time

import pytest

from tests.support import on_both_databases, routing

DOLLAR_A_THOUSAND = {"input_per_million": 1000, "output_per_million": 1000}
PRICED = {"target": "paid:target", "optimizer": "paid:optimizer", "harness": {"max_tokens": 20}}


@pytest.fixture
def paid(lab, models):
    cheap = {"input_per_million": 10, "output_per_million": 10}
    lab.connect(models.url, "paid", prices={"target": DOLLAR_A_THOUSAND, "optimizer": cheap})


@pytest.mark.parametrize("cap", [1, 20, 45, 60])
def test_the_cap_on_rollouts_is_never_passed(lab, models, cap):
    run = lab.finish(max_rollouts=cap)
    assert sum(routing.split_of(c) in ("train", "val") for c in models.calls_to("target")) <= cap
    assert (run["status"], run["test"]["n"]) == ("finished", 32)
    assert any("one step at most" in note for note in run["notes"])


@on_both_databases
def test_a_run_that_hits_the_dollar_cap_keeps_enough_for_its_verdict(lab, paid):
    run = lab.finish(max_usd=4.2, **PRICED)
    assert (run["stop_reason"], run["test"]["n"]) == ("Reached the dollar cap.", 32)
    assert 0 < run["usage"]["usd"] <= 4.2
    assert run["usage"]["usd"] == pytest.approx(
        sum(r["usd"] for r in run["usage"]["roles"].values())
    )


def test_a_cap_that_is_wide_enough_changes_nothing(lab, paid):
    assert lab.finish(max_usd=20, **PRICED)["test"]["best"] == 1


def test_a_cap_too_small_for_the_final_test_is_refused_before_any_spend(lab, models, paid):
    response = lab.request("POST", "/runs", json=lab.run_request(max_usd=0.5, **PRICED))
    assert (response.status_code, models.answered) == (422, [])
    assert "too small" in response.json()["detail"]


def test_a_dollar_cap_on_an_unpriced_model_is_refused(lab):
    response = lab.request("POST", "/runs", json=lab.run_request(max_usd=5))
    assert "lab:target has no known price" in response.json()["detail"]


def test_a_hanging_optimizer_cannot_pass_the_time_cap(lab, models):
    def respond(call):
        time.sleep(30 if call.fields and call.model == "optimizer" else 0)
        return routing.respond(call)

    lab.finish(kind="evaluate")  # the first call of a process imports the provider's SDK
    models.respond = respond
    run = lab.finish(max_minutes=0.12)
    assert (run["stop_reason"], run["verdict"]) == ("Reached the time cap.", "unchanged")


def test_a_time_cap_too_small_for_the_final_test_ends_after_the_pilot(lab, models):
    lab.finish(kind="evaluate", split="train")
    models.answered.clear()
    run = lab.finish(max_minutes=0.25, repeats=100, concurrency=1, optimizer="lab:target")
    assert (run["status"], models.answered) == ("failed", [])
    assert "too small" in run["stop_reason"]
