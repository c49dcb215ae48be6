"""The relay and the custom harness, beyond the contract."""

import asyncio
import json
import time
from types import SimpleNamespace

import anthropic
import httpx2
import openai
import pytest

from skillratchet.settings.harness import HarnessSettings
from tests.harnesses import kit
from tests.support.model_server import Refusal
from worker.harnesses.relay import open_relay
from worker.models import Reply, ToolCall

ASK = 'model.chat([{"role": "user", "content": task.prompt}])["content"]'
CALL = ToolCall(id="theirs", name="add", arguments={"input": "é"}, signature="thought")
HELLO = [{"role": "user", "content": "hello"}]


def run_code(lab, *lines, **options):
    code = "def run(task, skill, model):\n" + "".join(f"    {line}\n" for line in lines)
    return kit.evaluate(lab, harness=kit.upload_harness(lab, code) | options)


def through_relay(talk):
    """What `talk` returns when given a client's options, and the requests that the target got."""
    asked = []

    async def ask_target(request):
        asked.append(request)
        return Reply(text="sum", tool_calls=(CALL,), input_tokens=3, output_tokens=2)

    async def main():
        environment = SimpleNamespace(settings=HarnessSettings(), ask_target=ask_target)
        async with open_relay(environment, 9) as relay:
            transport = httpx2.AsyncHTTPTransport(uds=str(relay.endpoint.socket))
            async with httpx2.AsyncClient(transport=transport) as http:
                return await talk({"http_client": http, "base_url": "http://relay", "api_key": "x"})

    return asyncio.run(main()), asked


def test_anthropics_client_reads_the_stream_and_the_provider_gets_its_state_back():
    async def talk(options):
        client, body = anthropic.AsyncAnthropic(**options), {"model": "m", "max_tokens": 9}
        async with client.messages.stream(**body, messages=HELLO) as stream:
            first = await stream.get_final_message()
        result = {"type": "tool_result", "tool_use_id": first.content[1].id, "content": "3"}
        turns = [
            {"role": "assistant", "content": first.content},
            {"role": "user", "content": [result]},
        ]
        await client.messages.create(**body, messages=HELLO + turns)
        return first

    first, asked = through_relay(talk)
    assert (first.content[0].text, first.content[1].input) == ("sum", CALL.arguments)
    _, turn, result = asked[1].messages
    assert (turn.tool_calls, result.tool_call_id, result.content) == ((CALL,), "theirs", "3")


def test_a_free_text_tool_is_a_function_to_the_provider_and_back():
    async def talk(options):
        create = openai.AsyncOpenAI(**options).responses.create
        body = {"model": "m", "tools": [{"type": "custom", "name": "add"}]}
        first = await create(**body, input="hello")
        result = {
            "type": "custom_tool_call_output",
            "call_id": first.output[1].call_id,
            "output": "3",
        }
        await create(**body, input=[*HELLO, *first.output, result])
        return first

    first, asked = through_relay(talk)
    assert (first.output_text, first.output[1].input) == ("sum", "é")
    assert asked[0].tools[0].parameters["required"] == ["input"]
    assert (asked[1].messages[1].content, asked[1].messages[1].tool_calls) == ("sum", (CALL,))


@pytest.mark.parametrize(
    "body",
    [
        "not json",
        "[]",
        {"messages": []},
        {"messages": [*HELLO, {"role": "tool", "tool_call_id": "none", "content": ""}]},
        {"messages": [{"role": "user", "content": "\ud800"}]},
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": "a.png"}]}]},
    ],
)
def test_a_malformed_request_never_reaches_the_provider(body):
    async def talk(options):
        content = body if isinstance(body, str) else json.dumps(body)
        return await options["http_client"].post("http://relay/chat/completions", content=content)

    response, asked = through_relay(talk)
    assert (response.status_code, asked) == (400, [])


def test_a_harness_cannot_turn_an_outage_into_an_answer(lab, models):
    models.respond = lambda call: Refusal(500) if "done" in call.last else "OK"
    run = run_code(lab, f"try: return {ASK}", "except Exception: return 'done'")
    (rollout,) = kit.rollouts(lab, run).values()
    assert (rollout["grade"], "HTTP 500" in rollout["error"]) == (None, True)


def test_a_slow_model_uses_none_of_the_harnesss_time(lab, models):
    models.respond = lambda call: time.sleep(2.2) or "done"
    assert run_code(lab, f"return {ASK}", max_seconds=2)["score"]["mean"] == 1


@pytest.mark.parametrize(
    ("line", "cause"), [("return 1 / 0", "ZeroDivisionError"), ("return 5", "must return a string")]
)
def test_a_broken_harness_fails_with_the_cause(lab, line, cause):
    assert cause in kit.only_rollout(lab, run_code(lab, line))["grade"]["feedback"]


def test_with_a_frozen_skill_the_runs_version_is_the_harness(lab):
    frozen = kit.upload_skill(lab, body="done")["version"]
    code = {"harness.py": "def run(task, skill, model): return skill.body"}
    harness = {"name": "custom", "frozen_skill": frozen}
    run = kit.evaluate(lab, skill=kit.upload_skill(lab, code, name="loop"), harness=harness)
    assert run["score"]["mean"] == 1
