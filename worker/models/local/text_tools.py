"""Tool calls as text, for chat templates that describe tools but neither parse nor show calls."""

import json
import re

from worker.models.types import Message, Reply, ToolCall

_CALL = re.compile(r"<tool_call>\s*(.*?)\s*</tool_call>", re.DOTALL)
_ID_PREFIX = "text_call_"


def read_calls(reply: Reply) -> Reply:
    """Move well-formed calls out of the reply's text. A malformed one stays text."""
    calls = list(reply.tool_calls)

    def take(match: re.Match[str]) -> str:
        try:
            call = json.loads(match[1])
            # The prompt grows each turn, so its length keeps ids apart, and repeatable.
            call_id = f"{_ID_PREFIX}{reply.input_tokens}_{len(calls)}"
            calls.append(
                ToolCall(id=call_id, name=call["name"], arguments=call.get("arguments", {}))
            )
        except (ValueError, KeyError, TypeError):
            return match[0]
        return ""

    text = _CALL.sub(take, reply.text).strip()
    return reply.model_copy(update={"text": text, "tool_calls": tuple(calls)})


def write_calls(message: Message) -> Message:
    """Show the model its earlier calls as it wrote them, since its template would drop them."""
    if message.role == "tool" and (message.tool_call_id or "").startswith(_ID_PREFIX):
        return Message(role="user", content=f"<tool_response>\n{message.content}\n</tool_response>")
    if not any(call.id.startswith(_ID_PREFIX) for call in message.tool_calls):
        return message
    calls = (
        json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
        for call in message.tool_calls
    )
    lines = [message.content, *(f"<tool_call>\n{call}\n</tool_call>" for call in calls)]
    return Message(role="assistant", content="\n".join(lines).strip())
