"""OpenAI's Responses, which Codex speaks.

Other formats have no custom tools, which take free text, so each becomes a function of one string.
"""

import json
from collections.abc import Iterator

from worker.harnesses.wires.base import Json, event, message, new_id, tool
from worker.models import Message, Reply, Request, Tool, ToolCall

_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


def read(asked: Json) -> Request:
    items = asked["input"]
    messages = [message("system", asked["instructions"])] if asked.get("instructions") else []
    for item in items if isinstance(items, list) else [{"role": "user", "content": items}]:
        kind = item.get("type", "message")
        if kind == "message":
            messages.append(message(item["role"], item["content"]))
        elif kind in ("function_call", "custom_tool_call"):
            _add_call(messages, item)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            messages.append(message("tool", item["output"], tool_call_id=item["call_id"]))
    tools = [_tool(t) for t in asked.get("tools") or () if t["type"] in ("function", "custom")]
    return Request(messages=tuple(messages), tools=tuple(tools))


def write(asked: Json, reply: Reply) -> Json:
    custom = {t["name"] for t in asked.get("tools") or () if t["type"] == "custom"}
    items = [_written_call(call, call.name in custom) for call in reply.tool_calls]
    if reply.text or not items:
        text = {"type": "output_text", "text": reply.text, "annotations": []}
        items.insert(0, {"type": "message", "role": "assistant", "content": [text]})
    return {
        "id": new_id("resp"),
        "object": "response",
        "created_at": 0,
        "model": asked.get("model"),
        "status": "completed",
        "output": [item | {"id": new_id("item"), "status": "completed"} for item in items],
        "usage": {
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }


def stream(whole: Json) -> Iterator[str]:
    yield event("response.created", response=whole | {"status": "in_progress", "output": []})
    for index, item in enumerate(whole["output"]):
        yield event("response.output_item.added", output_index=index, item=item)
        yield event("response.output_item.done", output_index=index, item=item)
    yield event("response.completed", response=whole)


def _tool(offered: Json) -> Tool:
    if offered["type"] == "function":
        return tool(offered)
    parts = (offered.get("description"), offered.get("format", {}).get("definition"))
    description = "\n\n".join(filter(None, parts))
    return Tool(name=offered["name"], description=description, parameters=_FREE_TEXT)


def _add_call(messages: list[Message], item: Json) -> None:
    """A turn's text and calls are separate items here, and one message for us."""
    arguments = {"input": item["input"]} if "input" in item else json.loads(item["arguments"])
    call = ToolCall(id=item["call_id"], name=item["name"], arguments=arguments)
    turn = messages.pop() if messages[-1].role == "assistant" else Message(role="assistant")
    messages.append(turn.model_copy(update={"tool_calls": (*turn.tool_calls, call)}))


def _written_call(call: ToolCall, custom: bool) -> Json:
    named = {"call_id": call.id, "name": call.name}
    if custom:
        return named | {"type": "custom_tool_call", "input": str(call.arguments.get("input", ""))}
    return named | {"type": "function_call", "arguments": json.dumps(call.arguments)}
