import asyncio
import json
import os
import signal
import time

import httpx
import pytest

from tests.models.checkpoint import write_checkpoint
from tests.models.fakes import HELLO, QUICK, ask, ask_all
from worker.models import Endpoint, Message, ModelError, Reply, Request
from worker.models.client import Model
from worker.models.local import host, text_tools


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The endpoint of a made-up model, and a hold that keeps its server up between tests."""
    pytest.importorskip("xllamacpp", reason="needs the extra `local`")
    folder = tmp_path_factory.mktemp("local")
    write_checkpoint(folder / "tiny")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(host.platformdirs, "user_cache_dir", lambda _: folder)
        patch.setattr(host, "IDLE_SECONDS", 0.1)
        hold = host.Host(str(folder / "tiny"))
        yield Endpoint("local", str(folder / "tiny")), hold
        hold.release()


def server_pid(hold):
    return json.loads((hold.folder / host.ADDRESS_FILE).read_text())["pid"]


def ends(hold):
    deadline = time.monotonic() + 20
    while hold.running() and time.monotonic() < deadline:
        time.sleep(0.02)
    return hold.running() is None


def test_users_that_start_together_share_one_server(tiny):
    endpoint, _ = tiny
    lines = []

    async def run():
        models = [Model(endpoint, lines.append, QUICK) for _ in range(3)]
        await asyncio.gather(*(model.ready() for model in models))
        await asyncio.gather(*(model.aclose() for model in models))

    asyncio.run(run())
    assert lines.count(f"Loading {endpoint.model}") <= 1
    assert len(lines) == len(set(lines))
    assert tiny[1].running()


def test_the_server_is_closed_to_callers_without_its_key(tiny):
    _, hold = tiny
    url = hold.start(print).base_url
    assert url.startswith("http://127.0.0.1:")
    assert httpx.post(f"{url}/chat/completions", json={}, trust_env=False).status_code == 401
    assert hold.folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("choices", "most_tokens"),
    [
        (("billing and refunds", "technical support"), 2),
        (("queue-a, the first", "queue-b, the second"), 8),
        (("no", "none"), 5),
        (('say "é"\\', "日本語"), 4),
    ],
)
def test_a_choice_comes_back_whole_from_its_first_tokens(tiny, choices, most_tokens):
    reply = ask(tiny[0], choices=choices)
    assert (reply.text in choices, reply.truncated) == (True, False)
    assert reply.output_tokens <= most_tokens


def test_a_choice_that_does_not_fit_is_truncated_rather_than_guessed(tiny):
    reply = ask(tiny[0], choices=("desk-a", "desk-b"), max_tokens=3)
    assert (reply.text, reply.truncated) == ("de", True)


def test_switching_between_system_prompts_keeps_each_one_cached(tiny):
    shared = "Route the message. " * 12

    def request(rule, text):
        system = Message(role="system", content=shared + rule * 80)
        return Request(messages=(system, Message(role="user", content=text)), choices=("a", "b"))

    ask_all(tiny[0], [request(rule, "first") for rule in "xyz"])
    replies = ask_all(tiny[0], [request(rule, "second") for rule in "xyz"])
    assert all(reply.input_tokens - reply.cached_tokens < 30 for reply in replies)


def test_several_slots_each_have_a_whole_context_and_their_own_answer(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("SKILLRATCHET_LOCAL_SLOTS", "3")
    write_checkpoint(tmp_path / "wide")
    hold = host.Host(model := str(tmp_path / "wide"))
    server = hold.start(print)
    key = {"authorization": f"Bearer {server.api_key}"}
    about = httpx.get(server.base_url.replace("/v1", "/props"), headers=key, trust_env=False).json()
    requests = [
        Request(messages=(Message(role="user", content=c * 3000),), choices=(f"{c}1", f"{c}2"))
        for c in "abcdef"
    ]
    replies = ask_all(Endpoint("local", model), requests)
    hold.release()
    assert (about["total_slots"], about["default_generation_settings"]["n_ctx"]) == (3, 8192)
    assert [reply.text[0] for reply in replies] == list("abcdef")
    assert ends(hold)


def test_a_killed_server_is_restarted_and_ends_with_its_last_user(tiny):
    endpoint, hold = tiny
    request = Request(messages=HELLO, choices=("a", "b"))

    async def run():
        model = Model(endpoint, retries=QUICK)
        before = await model.complete(request)
        os.kill(server_pid(hold), signal.SIGKILL)
        assert ends(hold)
        assert (await model.complete(request)).text == before.text
        await model.aclose()

    asyncio.run(run())
    time.sleep(3 * host.IDLE_SECONDS)
    assert hold.running()
    hold.release()
    assert ends(hold)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(host, "find_spec", lambda _: None)
    with pytest.raises(ModelError, match=r"\.\[local\]") as caught:
        ask(Endpoint("local", "owner/model"))
    assert caught.value.kind == "denied"


def test_tool_calls_in_text_are_read_and_shown_again():
    call = '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call>'
    reply = text_tools.read_calls(Reply(text=f"Looking.\n{call}{call}"))
    assert reply.text == "Looking."
    assert [c.arguments for c in reply.tool_calls] == [{"city": "Oslo"}] * 2
    assert len({c.id for c in reply.tool_calls}) == 2
    turn = Message(role="assistant", content=reply.text, tool_calls=reply.tool_calls)
    assert text_tools.write_calls(turn).content == f"Looking.\n{call}\n{call}"


@pytest.mark.parametrize("inside", ["{broken", "[]", '{"arguments": {}}', '{"name": 1}'])
def test_a_malformed_tool_call_stays_text(inside):
    reply = Reply(text=f"<tool_call>{inside}</tool_call>")
    assert text_tools.read_calls(reply) == reply
