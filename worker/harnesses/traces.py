"""From a conversation to its trace."""

from collections.abc import Iterable
from importlib.metadata import version

from skillratchet.outcome import Agent, Observation, ToolResult, Trace, TraceStep, TraceToolCall
from worker.models import Message

VERSION = version("skillratchet")


def trace_of(harness: str, model: str, messages: Iterable[Message]) -> Trace:
    steps: list[TraceStep] = []
    for message in messages:
        if message.role == "tool":
            observation = steps[-1].observation = steps[-1].observation or Observation()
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
                message=message.content,
                tool_calls=calls or None,
            )
        )
    return Trace(agent=Agent(name=harness, version=VERSION, model_name=model), steps=steps)
