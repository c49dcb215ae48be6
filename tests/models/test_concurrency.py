import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.models.fakes import HELLO, QUICK, ask_all, chat, error
from worker.models import ModelError, Request
from worker.models.limiter import Limiter

REQUEST = Request(messages=HELLO)


class Slots:
    """A provider's step that admits so many calls at a time."""

    def __init__(self, slots):
        self.slots, self.lock = slots, threading.Lock()
        self.busy = self.peak = self.refused = 0

    def __call__(self, _):
        with self.lock:
            if self.busy >= self.slots:
                self.refused += 1
                return error(429)
            self.busy += 1
            self.peak = max(self.peak, self.busy)
        time.sleep(0.03)
        with self.lock:
            self.busy -= 1
        return chat()


def drive(calls, refuses):
    """Run calls through a limiter, with no clock. Returns the loads seen, and the refusals."""
    limiter, loads, refusals, busy = Limiter(), [], [], []
    limiter.join(drive, 64)

    async def call(number):
        while True:
            async with limiter.slot():
                if refuses(len(busy), len(loads), len(loads) + len(refusals) + len(busy)):
                    refusals.append(number)
                    limiter.refused(0)
                    continue
                busy.append(number)
                for _ in range(20 + number % 17):
                    await asyncio.sleep(0)
                loads.append(len(busy))
                busy.remove(number)
                limiter.succeeded()
                return

    async def run():
        await asyncio.gather(*map(call, range(calls)))

    asyncio.run(run())
    return loads, len(refusals)


@pytest.mark.parametrize("slots", [1, 4, 16, 40])
def test_a_limit_is_found_and_kept_full(slots):
    loads, refusals = drive(800, lambda busy, *_: busy >= slots)
    assert refusals < 0.05 * 800
    assert sum(loads) / len(loads) > 0.85 * slots


def test_stray_429s_do_not_throttle_the_connection():
    loads, _ = drive(600, lambda busy, done, sent: sent % 20 == 0)
    assert max(loads[400:]) > 55


def test_a_lifted_limit_is_noticed():
    loads, _ = drive(800, lambda busy, done, sent: done < 200 and busy >= 4)
    assert max(loads) > 55


def test_runs_in_different_threads_share_the_connections_limit(provider):
    slots = Slots(99)
    endpoint = provider(slots).endpoint(max_concurrency=3)
    models = [replace(endpoint, model=name) for name in "abc"]
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda model: ask_all(model, [REQUEST] * 6), models))
    assert sum(map(len, replies)) == 18
    assert slots.peak <= 3


def test_every_call_gets_through_a_narrow_provider(provider):
    slots = Slots(4)
    replies = ask_all(provider(slots).endpoint(max_concurrency=64), [REQUEST] * 40)
    assert [reply.text for reply in replies] == ["Hi"] * 40
    assert slots.refused < 40


def test_a_queue_behind_a_closed_provider_does_not_wait_call_by_call(provider):
    server = provider(error(429, headers={"retry-after": "0.1"}))
    with pytest.raises(ModelError, match="rate limit"):
        ask_all(server.endpoint(), [REQUEST] * 200, replace(QUICK, patience=0.3))
    assert len(server.seen) < 100


def test_requests_per_minute_spaces_the_calls(provider):
    server = provider(chat())
    started = time.monotonic()
    ask_all(server.endpoint(requests_per_minute=1200), [REQUEST] * 6)
    assert server.seen[-1].at - started >= 5 * 0.05


def test_cancelled_calls_give_their_slots_back():
    limiter = Limiter()
    limiter.join(drive, 1)

    async def hold(seconds):
        async with limiter.slot():
            await asyncio.sleep(seconds)
        return "done"

    async def run():
        tasks = [asyncio.create_task(hold(60)) for _ in range(3)]
        await asyncio.sleep(0.01)
        for task in tasks:
            task.cancel()
        return await asyncio.wait_for(hold(0), 5)

    assert asyncio.run(run()) == "done"
