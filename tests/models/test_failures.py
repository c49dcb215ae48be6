import time
import traceback
from dataclasses import replace
from email.utils import formatdate

import pytest

from tests.models.fakes import KEY, QUICK, Answer, ask, chat, chat_call, error
from worker.models import ModelError
from worker.models.retries import Retries

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def failure(endpoint, **options):
    with pytest.raises(ModelError) as caught:
        ask(endpoint, **options)
    return caught.value


@pytest.mark.parametrize(
    ("name", "answer", "kind"),
    [
        ("openai", error(401, f"Incorrect API key: {KEY}"), "denied"),
        ("openai", error(429, "Out of quota.", code="insufficient_quota"), "denied"),
        ("openai", error(404, "No such model."), "denied"),
        ("openai", error(400, "Too long.", code="context_length_exceeded"), "context"),
        ("openai-compatible", error(402, "Add credits."), "denied"),
        ("openai-compatible", error(400, "exceeds the available context size"), "context"),
        ("openai-compatible", error(422, "Roles must alternate."), "rejected"),
        ("anthropic", error(400, "prompt is too long: 9 tokens > 8 maximum"), "context"),
        (
            "anthropic",
            error(400, "Your credit balance is too low", type="invalid_request_error"),
            "denied",
        ),
        ("google", error(400, details=[{"reason": "API_KEY_INVALID"}]), "denied"),
    ],
)
def test_what_waiting_cannot_cure_is_not_retried(provider, name, answer, kind):
    server = provider(answer)
    failed = failure(server.endpoint(name))
    assert (failed.kind, len(server.seen)) == (kind, 1)
    assert answer.body["error"]["message"].replace(KEY, "[key]") in str(failed)
    assert KEY not in "".join(traceback.format_exception(failed))


@pytest.mark.parametrize(
    "options", [{"base_url": None}, {"base_url": "localhost/v1"}, {"api_key": "two\nlines"}]
)
def test_an_unusable_endpoint_is_denied_before_any_call(provider, options):
    server = provider(chat())
    assert failure(server.endpoint(**options)).kind == "denied"
    assert not server.seen


@pytest.mark.parametrize("fault", [None, error(500), error(529), error(408), error(200)])
def test_a_passing_fault_is_retried(provider, fault):
    assert ask(provider(fault, fault, chat()).endpoint()).text == "Hi"


def test_a_dead_provider_is_unavailable_with_the_cause(provider):
    server = provider(chat())
    server.shutdown()
    server.server_close()
    failed = failure(server.endpoint())
    assert failed.kind == "unavailable"
    assert server.url in str(failed)


def test_the_default_waits_add_up_to_about_ten_seconds():
    retries = Retries()
    assert 7 < sum(retries.delay(n, None) for n in range(1, retries.attempts)) < 12


def test_a_hanging_provider_times_out(provider):
    server = provider(lambda _: time.sleep(1))
    failed = failure(replace(server.endpoint(), call_seconds=0.05))
    assert (failed.kind, "no answer" in str(failed)) == ("unavailable", True)


def test_a_busy_provider_does_not_use_up_the_attempts(provider):
    server = provider(*[error(429)] * (QUICK.attempts + 2), chat())
    assert ask(server.endpoint()).text == "Hi"


def test_endless_429s_do_not_hang(provider):
    endpoint = provider(error(429)).endpoint()
    assert failure(endpoint, retries=replace(QUICK, patience=0.1)).kind == "unavailable"


def test_retry_after_is_waited_out(provider):
    server = provider(error(429, headers={"retry-after": "0.2"}), chat())
    ask(server.endpoint())
    assert server.seen[1].at - server.seen[0].at >= 0.2


def test_a_distant_retry_after_date_fails_at_once(provider):
    tomorrow = formatdate(time.time() + 86_400, usegmt=True)
    server = provider(error(429, headers={"retry-after": tomorrow}), chat())
    assert "asks for a wait of 86" in str(failure(server.endpoint()))


def test_a_refused_temperature_is_dropped_and_remembered(provider):
    server = provider(error(400, "Unsupported value: 'temperature'"), chat())
    for _ in range(2):
        ask(server.endpoint(), temperature=0.0)
    assert ["temperature" in seen.body for seen in server.seen] == [True, False, False]


def test_a_refused_token_limit_is_renamed_but_never_dropped(provider):
    server = provider(error(400, "Unsupported parameter: max_tokens, max_completion_tokens"))
    assert failure(server.endpoint(), max_tokens=9).kind == "rejected"
    limits = [(s.body.get("max_tokens"), s.body.get("max_completion_tokens")) for s in server.seen]
    assert limits == [(9, None), (None, 9)]


def test_a_refused_schema_goes_as_a_tool_from_then_on(provider):
    server = provider(error(400, "No response_format."), chat_call("final_answer", '{"n": 1}'))
    replies = [ask(server.endpoint(), json_schema=SCHEMA) for _ in range(2)]
    assert [(reply.text, reply.tool_calls) for reply in replies] == [('{"n":1}', ())] * 2
    assert ["tools" in seen.body for seen in server.seen] == [False, True, True]


def test_a_model_without_schemas_or_tools_reads_the_schema_in_its_prompt(provider):
    server = provider(error(400), error(400), chat('```json\n{"n": 1}\n```'))
    assert ask(server.endpoint(), json_schema=SCHEMA).text == '{"n": 1}'
    last = server.seen[-1].body
    assert not last.keys() & {"tools", "response_format"}
    assert '"integer"' in "".join(message["content"] for message in last["messages"])


def test_one_bad_request_does_not_change_how_the_model_is_asked(provider):
    server = provider(error(400), error(400), error(400), chat("{}"))
    assert failure(server.endpoint(), json_schema=SCHEMA).kind == "rejected"
    ask(server.endpoint(), json_schema=SCHEMA)
    assert "response_format" in server.seen[-1].body


def test_a_model_served_only_by_the_responses_api_is_asked_there(provider):
    text = {"type": "output_text", "text": "Hi", "annotations": []}
    message = {"type": "message", "id": "m", "role": "assistant", "content": [text]}
    response = {"id": "r", "object": "response", "created_at": 1, "model": "pro"}
    server = provider(
        error(404, "This model is only supported in v1/responses."),
        Answer(response | {"status": "completed", "output": [message]}),
    )
    assert ask(server.endpoint("openai", "pro"), max_tokens=99).text == "Hi"
    last = server.seen[-1]
    assert last.path == "/responses"
    assert (last.body["max_output_tokens"], last.body["store"]) == (99, False)
