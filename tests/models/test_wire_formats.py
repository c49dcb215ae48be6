import json

import pytest

from tests.models.fakes import HELLO, KEY, Answer, ask, chat, chat_call, claude, error, gemini
from worker.models import Endpoint, Image, Message, ModelError, Tool

MODELS = {
    "openai": "gpt-4o",
    "azure": "my-deployment",
    "openai-compatible": "llama3",
    "anthropic": "claude-opus-4-6",
    "google": "gemini-flash-latest",
}
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = (Tool(name="weather", description="Weather in a city", parameters=CITY),)
every_provider = pytest.mark.parametrize("name", MODELS)


def thoughtful(name, text, cut_off=False):
    if name == "anthropic":
        thought = {"type": "thinking", "thinking": "Hmm", "signature": "s"}
        stop = "max_tokens" if cut_off else "end_turn"
        return claude(thought, {"type": "text", "text": text}, stop=stop)
    if name == "google":
        finish = "MAX_TOKENS" if cut_off else "STOP"
        return gemini({"text": "Hmm", "thought": True}, {"text": text}, finish=finish)
    return chat(f"<think>Hmm</think>\n{text}", "length" if cut_off else "stop")


def ask_provider(server, name, **request):
    return ask(server.endpoint(name, MODELS[name]), **request)


def field(body, path):
    for key in path.split("."):
        body = body[int(key) if key.isdigit() else key]
    return body


@pytest.mark.parametrize(
    ("name", "path", "header", "limit"),
    [
        ("openai", "/chat/completions", "authorization", "max_completion_tokens"),
        ("azure", "/openai/v1/chat/completions", "api-key", "max_completion_tokens"),
        ("openai-compatible", "/chat/completions", "authorization", "max_tokens"),
        ("anthropic", "/v1/messages", "x-api-key", "max_tokens"),
        (
            "google",
            "/v1beta/models/gemini-flash-latest:generateContent",
            "x-goog-api-key",
            "generationConfig.maxOutputTokens",
        ),
    ],
)
def test_a_call_is_signed_capped_and_counted(provider, name, path, header, limit):
    server = provider(thoughtful(name, "Hi"))
    reply = ask_provider(server, name, max_tokens=50)
    (seen,) = server.seen
    assert seen.path.partition("?")[0] == path
    assert seen.headers[header].removeprefix("Bearer ") == KEY
    assert field(seen.body, limit) == 50
    assert json.dumps(seen.body).count("Be brief.") == 1
    assert (reply.text, reply.truncated) == ("Hi", False)
    assert (reply.input_tokens, reply.cached_tokens, reply.output_tokens) == (100, 60, 7)


def test_azure_with_a_version_calls_the_deployment(provider):
    server = provider(chat())
    ask(server.endpoint("azure", "mine", api_version="2024-10-21"))
    assert server.seen[0].path == "/openai/deployments/mine/chat/completions?api-version=2024-10-21"


@pytest.mark.parametrize(
    ("name", "schema"),
    [
        ("openai", "response_format.json_schema.schema"),
        ("azure", "response_format.json_schema.schema"),
        ("openai-compatible", "response_format.json_schema.schema"),
        ("anthropic", "output_config.format.schema"),
        ("google", "generationConfig.responseJsonSchema"),
    ],
)
def test_choices_are_constrained_and_come_back_bare(provider, name, schema):
    server = provider(thoughtful(name, '{"answer": "b"}'))
    assert ask_provider(server, name, choices=("a", "b")).text == "b"
    assert field(server.seen[0].body, f"{schema}.properties.answer.enum") == ["a", "b"]


@pytest.mark.parametrize("text", ["Queue b, I think", "42", '{"other": 1}', "[]"])
def test_a_server_that_ignores_choices_gives_its_text(provider, text):
    assert ask(provider(chat(text)).endpoint(), choices=("a", "b")).text == text


def test_think_tags_inside_an_answer_stay(provider):
    text = '{"rule": "Never write <think>this</think>."}'
    assert ask(provider(chat(text)).endpoint()).text == text


@every_provider
def test_a_cut_off_reply_is_marked(provider, name):
    assert ask_provider(provider(thoughtful(name, "Half", cut_off=True)), name).truncated


@pytest.mark.parametrize(
    ("name", "answer", "text"),
    [
        ("openai", chat(None, refusal="I will not."), "I will not."),
        ("openai", chat(None), ""),
        ("openai-compatible", chat("<think>Still thinking", "length"), ""),
        ("openai-compatible", chat("", reasoning_content="Hmm"), ""),
        ("azure", error(400, "Filtered.", code="content_filter"), ""),
        ("anthropic", claude(stop="refusal"), ""),
        ("google", gemini(finish="SAFETY"), ""),
        ("google", Answer({"promptFeedback": {"blockReason": "SAFETY"}}), ""),
    ],
)
def test_a_refusal_or_an_empty_answer_is_a_reply(provider, name, answer, text):
    assert ask_provider(provider(answer), name).text == text


@every_provider
def test_an_image_reaches_the_provider(provider, name):
    server = provider(thoughtful(name, "A dot"))
    image = Image(media_type="image/png", data="iVBORw0KGgoA")
    ask_provider(server, name, messages=(Message(role="user", content="?", images=(image,)),))
    assert image.data in json.dumps(server.seen[0].body)


def test_anthropic_caches_the_system_prompt(provider):
    server = provider(thoughtful("anthropic", "Hi"))
    ask_provider(server, "anthropic")
    assert server.seen[0].body["system"][-1]["cache_control"]["type"] == "ephemeral"


@pytest.mark.parametrize(
    ("name", "call", "handed_back"),
    [
        (
            "openai",
            chat_call("weather", '{"city": "Oslo"}'),
            {"messages.2.tool_calls.0.id": "call_1", "messages.3.content": "snow"},
        ),
        (
            "anthropic",
            claude(
                {"type": "thinking", "thinking": "Hmm", "signature": "c2ln"},
                {"type": "tool_use", "id": "t1", "name": "weather", "input": {"city": "Oslo"}},
                stop="tool_use",
            ),
            {"messages.1.content.0.signature": "c2ln", "messages.2.content.0.tool_use_id": "t1"},
        ),
        (
            "google",
            gemini(
                {
                    "functionCall": {"name": "weather", "args": {"city": "Oslo"}},
                    "thoughtSignature": "c2ln",
                }
            ),
            {
                "contents.1.parts.0.thoughtSignature": "c2ln",
                "contents.2.parts.0.functionResponse.name": "weather",
            },
        ),
    ],
)
def test_a_tool_loop_hands_back_ids_and_signatures(provider, name, call, handed_back):
    server = provider(call, thoughtful(name, "Cold"))
    (made,) = ask_provider(server, name, tools=WEATHER).tool_calls
    assert (made.name, made.arguments) == ("weather", {"city": "Oslo"})
    turn = Message(role="assistant", tool_calls=(made,))
    journaled = Message.model_validate_json(turn.model_dump_json())
    result = Message(role="tool", content="snow", tool_call_id=made.id)
    ask_provider(server, name, messages=(*HELLO, journaled, result), tools=WEATHER)
    assert {path: field(server.seen[1].body, path) for path in handed_back} == handed_back


def test_malformed_tool_arguments_reach_the_caller(provider):
    server = provider(chat_call("weather", '{"city": '))
    (call,) = ask(server.endpoint(), tools=WEATHER).tool_calls
    assert list(call.arguments.values()) == ['{"city": ']


@every_provider
def test_the_environment_gives_no_key_address_or_header(provider, monkeypatch, name):
    server, elsewhere = provider(thoughtful(name, "Hi")), provider(chat())
    for variable in (
        *("OPENAI_API_KEY", "OPENAI_ORG_ID", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "OPENAI_API_VERSION"),
    ):
        monkeypatch.setenv(variable, "ambient")
    for prefix in ("OPENAI", "ANTHROPIC", "GOOGLE_GEMINI"):
        monkeypatch.setenv(f"{prefix}_BASE_URL", elsewhere.url)
        monkeypatch.setenv(f"{prefix}_CUSTOM_HEADERS", "X-Secret: ambient")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", elsewhere.url)
    monkeypatch.setenv("HTTP_PROXY", elsewhere.url)
    ask(server.endpoint(name, MODELS[name], api_key=None))
    assert "ambient" not in repr(server.seen)
    assert "authorization" not in server.seen[0].headers
    assert not elsewhere.seen


@every_provider
def test_a_redirect_does_not_carry_the_key_away(provider, name):
    elsewhere = provider(chat())
    server = provider(Answer(b"", 307, {"location": elsewhere.url}))
    with pytest.raises(ModelError, match="redirects"):
        ask_provider(server, name)
    assert not elsewhere.seen


@every_provider
def test_an_sdk_adds_no_retries_of_its_own(provider, name):
    server = provider(error(503))
    with pytest.raises(ModelError, match="gave up after 3 attempts"):
        ask_provider(server, name)
    assert len(server.seen) == 3


@every_provider
@pytest.mark.parametrize("body", [b"<html>Gateway</html>", b'{"choi', {}])
def test_a_garbled_200_is_never_a_wrong_answer(provider, name, body):
    server = provider(Answer(body), thoughtful(name, "Hi"))
    assert ask_provider(server, name).text == "Hi"


def test_a_key_is_not_in_an_endpoints_repr():
    assert KEY not in repr(Endpoint("openai", "gpt-4o", api_key=KEY))
