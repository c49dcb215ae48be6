"""An outer run and its inner runs wait, spend, pause and end as one."""

from collections import Counter

import pytest

from skillratchet.archive import leases
from tests.infinity.world import THOROUGH, is_meta_agent, is_outer, results_of
from tests.support import on_both_databases
from tests.support.model_server import Refusal
from worker.engine.turns import Turn

CAP = 138  # dollars; an inner run costs 12, and the final test is left about 95


class Killed(BaseException):
    pass


def take_a_turn(lab, seconds=60):
    Turn(lab.archive, lab.claim(seconds=seconds), lab.draining).take()


def statuses(loops, run):
    return [each["status"] for each in (loops.lab.run(run), *loops.inner_runs(run))]


@on_both_databases
def test_a_waiting_outer_run_holds_no_slot_and_takes_its_inner_runs_along(direct, loops, lab):
    run = loops.outer(loops.optimization_set(train="billing legal", val="legal", test="travel"))
    take_a_turn(lab)
    inner = [each["id"] for each in loops.inner_runs(run)]
    with lab.archive.session(write=True) as session:  # as a command line's own worker asks
        assert leases.claim(session, ["runs"], 60, only_run="another") is None
        taken = [leases.claim(session, ["runs"], 60, only_run=run["id"]) for _ in range(3)]
    assert [lease and lease.id for lease in taken] == [*inner, None]

    assert lab.request("POST", f"/runs/{inner[0]}/cancel").status_code == 409
    for move, status in {"pause": "paused", "resume": "queued", "cancel": "cancelled"}.items():
        lab.post(f"/runs/{run['id']}/{move}")
        assert statuses(loops, run) == [status] * 3


def test_a_dead_provider_in_an_inner_run_pauses_them_all_with_the_cause(loops, lab, world):
    run = loops.outer(loops.optimization_set(train="billing legal", val="legal", test="travel"))
    world.target = lambda call: Refusal(401, "Bad key.")
    assert "lab:target" in lab.finish(run)["stop_reason"]
    assert statuses(loops, run) == ["paused"] * 3

    del world.target
    lab.post(f"/runs/{run['id']}/resume")
    take_a_turn(lab)
    assert statuses(loops, run)[1:] == ["finished", "queued"]


def test_a_worker_killed_inside_an_inner_run_loses_nothing(direct, loops, lab, world, models):
    def respond(call):
        results = [] if is_outer(call) else results_of(call)
        if len(results) == 4 and THOROUGH in results[0] and not killed:
            killed.append(call)
            raise Killed
        return world(call)

    models.respond, killed, run = respond, [], loops.outer()
    with pytest.raises(Killed):
        lab.work()
    assert lab.run(run)["steps"] == 0  # both loops are in the middle of an iteration
    lab.work()
    assert statuses(loops, run).count("running") == 2  # until the dead worker's lease expires
    with lab.archive.engine.begin() as database:
        database.exec_driver_sql("UPDATE runs SET lease_until = 0")

    run = lab.finish(run)
    assert (run["test"]["seed"], run["test"]["best"], run["steps"]) == (0.25, 0.75, 1)
    assert statuses(loops, run) == ["finished"] * 7
    turns = Counter(is_outer(call) for call in models.answered if is_meta_agent(call))
    assert turns == {True: 6, False: 6 * 6}

    # Another outer run pays only for its final test.
    again = lab.finish(loops.outer({k: run["settings"][k] for k in ("skill", "dataset", "method")}))
    assert (again["usage"]["cached"], len(loops.inner_runs(again))) == (4, 2)


def test_inner_runs_spend_from_one_cap_and_one_cut_short_gives_no_score(direct, loops, lab, models):
    prices = {"input_per_million": 1000, "output_per_million": 0}
    lab.connect(models.url, "paid", prices={"target": prices, "optimizer": prices})
    paid = {"target": "paid:target", "optimizer": "paid:optimizer"}
    run = lab.finish(loops.outer(**paid, max_usd=CAP))
    inner = loops.inner_runs(run)
    assert (run["stop_reason"], run["verdict"]) == ("Reached the dollar cap.", "unchanged")
    assert sum(each["usage"]["usd"] or 0 for each in inner) < run["usage"]["usd"] <= CAP
    finished = [each["status"] == "finished" for each in inner]
    assert run["usage"]["rollouts"] == sum(finished) < len(finished)


def test_a_meta_skill_that_derails_its_agent_scores_no_gain(direct, loops, lab, world):
    sound = world.agent
    world.agent = lambda call: "?" if THOROUGH in "".join(results_of(call)[:1]) else sound(call)
    body = loops.optimization_set(train="billing", val="legal", test="travel")
    run = lab.finish(loops.outer(body))
    seen = loops.tree(run)["nodes"]["v1"]["evaluation"]["comparison"]
    assert (seen["before"], seen["after"], run["usage"]["errors"]) == (0.25, 0, 0)
    assert run["verdict"] == "unchanged"
