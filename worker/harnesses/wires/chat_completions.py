"""OpenAI's Chat Completions, which opencode and most libraries speak."""

import json
from collections.abc import Iterator

from worker.harnesses.wires.base import Json, message, new_id, tool
from worker.models import Message, Reply, Request, ToolCall


def read(asked: Json) -> Request:
    return Request(
        messages=tuple(map(_message, asked["messages"])),
        tools=tuple(tool(offered["function"]) for offered in asked.get("tools") or ()),
        json_schema=(asked.get("response_format") or {}).get("json_schema", {}).get("schema"),
    )


def write(asked: Json, reply: Reply) -> Json:
    said: Json = {"role": "assistant", "content": reply.text}
    if reply.tool_calls:
        said["tool_calls"] = list(map(_written_call, reply.tool_calls))
    finish = "length" if reply.truncated else "tool_calls" if reply.tool_calls else "stop"
    return {
        "id": new_id("chatcmpl"),
        "object": "chat.completion",
        "created": 0,
        "model": asked.get("model"),
        "choices": [{"index": 0, "message": said, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": reply.input_tokens,
            "completion_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }


def stream(whole: Json) -> Iterator[str]:
    choice = whole["choices"][0]
    delta = dict(choice["message"])
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    only = {"index": 0, "delta": delta, "finish_reason": choice["finish_reason"]}
    yield f"data: {json.dumps(whole | {'object': 'chat.completion.chunk', 'choices': [only]})}\n\n"
    yield "data: [DONE]\n\n"


def _message(sent: Json) -> Message:
    calls = [
        ToolCall(
            id=call["id"],
            name=call["function"]["name"],
            arguments=json.loads(call["function"]["arguments"] or "{}"),
        )
        for call in sent.get("tool_calls") or ()
    ]
    answers = sent.get("tool_call_id")
    return message(sent["role"], sent.get("content"), tool_calls=calls, tool_call_id=answers)


def _written_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": json.dumps(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}
