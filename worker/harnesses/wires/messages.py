"""Anthropic's Messages, which Claude Code speaks."""

import json
from collections.abc import Iterator

from worker.harnesses.wires.base import Json, event, message, new_id, tool
from worker.models import Message, Reply, Request, ToolCall


def read(asked: Json) -> Request:
    system = [message("system", asked["system"])] if asked.get("system") else []
    # A tool with no schema is one that Anthropic's servers run, such as web search.
    tools = [tool(t, "input_schema") for t in asked.get("tools") or () if "input_schema" in t]
    turns = [part for sent in asked["messages"] for part in _messages(sent)]
    return Request(messages=(*system, *turns), tools=tuple(tools))


def write(asked: Json, reply: Reply) -> Json:
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in reply.tool_calls
    ]
    stop = "max_tokens" if reply.truncated else "tool_use" if reply.tool_calls else "end_turn"
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": asked.get("model"),
        "content": blocks,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
    }


def stream(whole: Json) -> Iterator[str]:
    yield event("message_start", message=whole | {"content": [], "stop_reason": None})
    for index, block in enumerate(whole["content"]):
        empty: Json
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield event("content_block_start", index=index, content_block=block | empty)
        yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    stop = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield event("message_delta", delta=stop, usage=whole["usage"])
    yield event("message_stop")


def _messages(sent: Json) -> Iterator[Message]:
    """Tool results travel inside a user's turn here, and are messages of their own for us."""
    blocks = sent["content"] if isinstance(sent["content"], list) else []
    calls = []
    for block in blocks:
        if block["type"] == "tool_result":
            yield message("tool", block.get("content"), tool_call_id=block["tool_use_id"])
        elif block["type"] == "tool_use":
            calls.append(ToolCall(id=block["id"], name=block["name"], arguments=block["input"]))
    rest = message(sent["role"], sent["content"], tool_calls=calls)
    if rest.content or rest.images or calls:
        yield rest
