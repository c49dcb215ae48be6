"""A model and its tools, turn by turn. It knows nothing of tasks, so any agent can use it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from skillratchet.errors import BadInputError, describe_invalid
from worker.engine.signals import Fault
from worker.models import Image, Message, Reply, Request, Tool, ToolCall
from worker.prompts import clip

Arguments = TypeVar("Arguments", bound=BaseModel)
RESULT_CHARACTERS = 30_000


class Stop(Exception):
    """The agent has reached a limit by its own doing. The message says which."""


class OutOfTurns(Stop):
    def __init__(self, turns: int) -> None:
        super().__init__(f"The agent had not finished after {turns} turns.")


@dataclass(frozen=True)
class AgentTool(Generic[Arguments]):
    """`use` may raise BadInputError, whose text the model then reads, or `Stop`."""

    name: str
    description: str
    arguments: type[Arguments]
    use: Callable[[Arguments], Awaitable[str | Image]]

    @property
    def definition(self) -> Tool:
        parameters = _schema(self.arguments)
        return Tool(name=self.name, description=self.description, parameters=parameters)


@lru_cache(maxsize=256)  # making one takes longer than the rest of a turn
def _schema(arguments: type[BaseModel]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    for described in (schema, *schema["properties"].values()):
        described.pop("title", None)
    return schema


@dataclass
class Conversation:
    """`messages` holds all that happened, also after a `Stop`."""

    ask: Callable[[Request], Awaitable[Reply]]
    messages: list[Message]
    tools: Sequence[AgentTool[Any]] = ()
    max_turns: int = 30
    options: Request = field(default_factory=lambda: Request(messages=(), max_tokens=4096))
    turns: int = 0

    @property
    def last_reply(self) -> str:
        last = self.messages[-1]
        return last.content if last.role == "assistant" else ""

    async def say(self, message: Message, until: Callable[[], bool] = lambda: False) -> str:
        """Work on this message until the model answers without a tool call, or `until` holds."""
        self.messages.append(message)
        while calls := await self._turn():
            for call in calls:
                self.messages.append(await self._answer(call))
            if until():
                break
        return self.last_reply

    async def _turn(self) -> Sequence[ToolCall]:
        if self.turns >= self.max_turns:
            raise OutOfTurns(self.max_turns)
        self.turns += 1
        tools = tuple(tool.definition for tool in self.tools)
        request = self.options.model_copy(update={"messages": tuple(self.messages), "tools": tools})
        reply = await ask_or_stop(self.ask, request)
        self.messages.append(as_message(reply))
        if reply.truncated:
            raise Stop(f"The reply was cut off at {request.max_tokens} tokens.")
        return reply.tool_calls

    async def _answer(self, call: ToolCall) -> Message:
        result = await self._use(call)
        if isinstance(result, Image):
            return Message(role="tool", tool_call_id=call.id, content="Image:", images=(result,))
        return Message(role="tool", tool_call_id=call.id, content=clip(result, RESULT_CHARACTERS))

    async def _use(self, call: ToolCall) -> str | Image:
        tools = {tool.name: tool for tool in self.tools}
        if (tool := tools.get(call.name)) is None:
            return f"Error: there is no such tool. There are: {', '.join(tools) or 'none'}."
        try:
            arguments = tool.arguments.model_validate(call.arguments)
        except ValidationError as error:
            return f"Error: {describe_invalid(error.errors())}"
        try:
            return await tool.use(arguments)
        except BadInputError as error:
            return f"Error: {error}"


async def ask_or_stop(ask: Callable[[Request], Awaitable[Reply]], request: Request) -> Reply:
    """A skill that overflows the context must not thereby drop its hard tasks from the mean."""
    try:
        return await ask(request)
    except Fault as fault:
        if fault.kind == "context":
            raise Stop(str(fault)) from None
        raise


def as_message(reply: Reply) -> Message:
    return Message(role="assistant", content=reply.text, tool_calls=reply.tool_calls)
