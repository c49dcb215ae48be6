"""Translate requests into pydantic-ai's messages, and its responses into replies."""

import base64
import json
import re
from typing import Any

from pydantic_ai import messages as sdk
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from worker.models.dialect import OutputMode
from worker.models.types import Message, Reply, Request, ToolCall

OUTPUT_NAME = "final_answer"
CHOICE_FIELD = "answer"  # providers constrain objects only, so a choice travels inside one

_FENCED = re.compile(r"```(?:json)?\s*([{\[].*[}\]])\s*```", re.DOTALL | re.IGNORECASE)
_REASONING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_THOUGHT_FIELDS = ("content", "id", "signature", "provider_name")


def to_messages(request: Request, provider: str) -> list[sdk.ModelMessage]:
    """Every message but the system prompt, which goes as instructions."""
    tool_names: dict[str | None, str] = {}
    history: list[sdk.ModelMessage] = []
    for message in request.messages:
        if message.role == "assistant":
            tool_names |= {call.id: call.name for call in message.tool_calls}
            history.append(_assistant_turn(message, provider))
        elif message.role != "system":
            part = _request_part(message, tool_names)
            if history and isinstance(history[-1], sdk.ModelRequest):
                history[-1].parts = [*history[-1].parts, part]
            else:
                history.append(sdk.ModelRequest([part]))
    return history


def _request_part(message: Message, tool_names: dict[str | None, str]) -> sdk.ModelRequestPart:
    images = [
        sdk.BinaryContent(base64.b64decode(image.data), media_type=image.media_type)
        for image in message.images
    ]
    content: str | list[str | sdk.BinaryContent] = message.content
    if images:
        content = [message.content, *images] if message.content else [*images]
    if message.role == "tool":
        call_id = message.tool_call_id or ""
        return sdk.ToolReturnPart(tool_names[call_id], content, call_id)
    return sdk.UserPromptPart(content)


def _assistant_turn(message: Message, provider: str) -> sdk.ModelResponse:
    thoughts: list[sdk.ModelResponsePart] = []
    parts: list[sdk.ModelResponsePart] = [sdk.TextPart(message.content)] if message.content else []
    for call in message.tool_calls:
        state = json.loads(call.signature or "{}")
        thoughts += [sdk.ThinkingPart(**thought) for thought in state.get("thoughts", ())]
        part = sdk.ToolCallPart(call.name, call.arguments, call.id)
        part.provider_name, part.provider_details = provider, state.get("details")
        parts.append(part)
    return sdk.ModelResponse([*thoughts, *parts], provider_name=provider)


def to_parameters(request: Request, mode: OutputMode) -> ModelRequestParameters:
    system = "\n\n".join(m.content for m in request.messages if m.role == "system" and m.content)
    parameters = ModelRequestParameters(
        instruction_parts=[sdk.InstructionPart(system)] if system else None,
        function_tools=[
            ToolDefinition(
                name=t.name, description=t.description, parameters_json_schema=t.parameters
            )
            for t in request.tools
        ],
    )
    if (schema := _output_schema(request)) is None:
        return parameters
    parameters.output_mode = mode
    if mode == "tool":
        tool = ToolDefinition(name=OUTPUT_NAME, parameters_json_schema=schema, kind="output")
        parameters.output_tools, parameters.allow_text_output = [tool], False
    else:
        parameters.output_object = OutputObjectDefinition(json_schema=schema, name=OUTPUT_NAME)
    return parameters


def _output_schema(request: Request) -> dict[str, Any] | None:
    if not request.choices:
        return request.json_schema
    return {
        "type": "object",
        "properties": {CHOICE_FIELD: {"type": "string", "enum": list(request.choices)}},
        "required": [CHOICE_FIELD],
        "additionalProperties": False,
    }


def to_reply(request: Request, response: sdk.ModelResponse, seconds: float) -> Reply:
    text = "".join(p.content for p in response.parts if isinstance(p, sdk.TextPart))
    text = _REASONING.sub("", text).strip()
    calls = response.tool_calls
    if _output_schema(request) is not None:
        text = next((c.args_as_json_str() for c in calls if c.tool_name == OUTPUT_NAME), text)
        calls = [call for call in calls if call.tool_name != OUTPUT_NAME]
        # A server that ignores the schema may let the model wrap its JSON in a fence and prose.
        if not text.startswith(("{", "[")) and (fenced := _FENCED.search(text)):
            text = fenced[1]
    thoughts = [part for part in response.parts if isinstance(part, sdk.ThinkingPart)]
    return Reply(
        text=(_bare_choice(text) if request.choices else text) or _refusal(response),
        tool_calls=tuple(_tool_call(c, [] if i else thoughts) for i, c in enumerate(calls)),
        input_tokens=response.usage.input_tokens,
        output_tokens=response.usage.output_tokens,
        cached_tokens=response.usage.cache_read_tokens,
        seconds=seconds,
        truncated=response.finish_reason == "length",
    )


def _refusal(response: sdk.ModelResponse) -> str:
    return str((response.provider_details or {}).get("refusal") or "")


def _bare_choice(text: str) -> str:
    try:
        choice = json.loads(text)[CHOICE_FIELD]
    except (ValueError, KeyError, TypeError):
        return text  # the server ignored the constraint
    return choice if isinstance(choice, str) else json.dumps(choice)


def _tool_call(call: sdk.ToolCallPart, thoughts: list[sdk.ThinkingPart]) -> ToolCall:
    state = {
        "details": call.provider_details,
        "thoughts": [{name: getattr(part, name) for name in _THOUGHT_FIELDS} for part in thoughts],
    }
    return ToolCall(
        id=call.tool_call_id,
        name=call.tool_name,
        arguments=call.args_as_dict(),
        signature=json.dumps(state) if any(state.values()) else None,
    )
