"""From a conversation to its trace."""

from collections.abc import Iterable
from importlib.metadata import version

from skillratchet.outcome import Agent, Observation, ToolResult, Trace, TraceStep, TraceToolCall
from worker.models import Message

VERSION = version("skillratchet")


def trace_of(
    harness: str, model: str, messages: Iterable[Message], version: str = VERSION
) -> Trace:
    steps: list[TraceStep] = []
    callers: dict[str | None, TraceStep] = {}
    for message in messages:
        if message.role == "tool":
            caller = callers[message.tool_call_id]
            observation = caller.observation = caller.observation or Observation()
            result = ToolResult(source_call_id=message.tool_call_id, content=message.content)
            observation.results.append(result)
            continue
        calls = [
            TraceToolCall(tool_call_id=call.id, function_name=call.name, arguments=call.arguments)
            for call in message.tool_calls
        ]
        steps.append(
            TraceStep(
                step_id=len(steps) + 1,
                source="agent" if message.role == "assistant" else message.role,
                message=message.content + "\n[image]" * len(message.images),
                tool_calls=calls or None,
            )
        )
        callers |= {call.id: steps[-1] for call in message.tool_calls}
    return Trace(agent=Agent(name=harness, version=version, model_name=model), steps=steps)
