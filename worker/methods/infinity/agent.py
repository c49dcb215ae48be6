"""The meta-agent. It is told only its goal, and finds its procedure by native discovery."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel

from skillratchet.errors import BadInputError
from skillratchet.search_tree import Refusal
from worker.engine.optimizer import MAX_TOKENS, ROOMS
from worker.harnesses import discovery
from worker.harnesses.loop import AgentTool, Conversation, Stop
from worker.harnesses.tools import Shell
from worker.methods.desk import File
from worker.methods.infinity.candidates import Candidates, Draft
from worker.methods.infinity.files import meta_skill_files, working_files
from worker.methods.infinity.iteration import Iteration, Nothing, Pick
from worker.models import Message, Reply, Request
from worker.prompts import clip, render

NUDGES = 2
LISTED_CHARACTERS = 1000

Use = Callable[[Any], Awaitable[str]]


class MetaAgent:
    def __init__(self, iteration: Iteration) -> None:
        self._iteration, self._search = iteration, iteration.search
        options = self._search.settings.infinity
        # In the outer loop it follows the very version that it revises.
        version = options.meta_skill or iteration.state.versions[iteration.state.parent]
        self._meta_skill = self._search.version(version)
        self._rooms = list(ROOMS)
        system = render("infinity/system", catalogue=discovery.catalogue([self._meta_skill]))
        self._conversation = Conversation(
            self._ask,
            [Message(role="system", content=system)],
            [discovery.skill_loader([self._meta_skill]), *self._tools()],
            options.max_turns,
            Request(messages=(), max_tokens=MAX_TOKENS),
        )

    async def work(self) -> str | None:
        """Returns why it came to no choice, if it did not."""
        iteration, search = self._iteration, self._search
        goal = render("infinity/goal", search=search, iteration=iteration)
        ending = "It replied without calling choose_parent or stop."
        try:
            for text in (search.optimizer.guided(goal), *[render("infinity/nudge")] * NUDGES):
                message = Message(role="user", content=text)
                await self._conversation.say(message, lambda: iteration.choice is not None)
                if iteration.choice:
                    return None
        except Stop as stop:
            ending = str(stop)
        if not self._has_loaded():
            return "it never loaded the meta-skill"
        refusals = [each for each in iteration.state.refusals if each.step == search.step.number]
        last = f" Last refusal: {refusals[-1].reason}" if refusals else ""
        return f"{ending[0].lower()}{ending[1:]}{last}".removesuffix(".")

    def _has_loaded(self) -> bool:
        skill = self._meta_skill
        return discovery.was_loaded(skill, [skill], self._conversation.messages, "")

    async def _ask(self, request: Request) -> Reply:
        while self._rooms:
            messages = tuple(self._fitted(each, self._rooms[0]) for each in request.messages)
            fitted = request.model_copy(update={"messages": messages})
            if reply := await self._search.optimizer.call(fitted):
                return reply
            self._rooms.pop(0)
        raise Stop("The conversation does not fit its context.")

    def _fitted(self, message: Message, room: int) -> Message:
        """Tool results are cut to fit, but never the procedure."""
        if message.role != "tool" or message.content.startswith(self._meta_skill.body.strip()):
            return message
        return message.model_copy(update={"content": clip(message.content, room // 2)})

    def _tools(self) -> list[AgentTool[Any]]:
        iteration = self._iteration
        tools: dict[str, tuple[type[BaseModel], Use]] = {
            "inspect_archive": (Nothing, iteration.inspect_archive),
            "roll_out": (Nothing, iteration.roll_out),
            "create_candidate": (Draft, iteration.create_candidate),
            "evaluate": (Candidates, iteration.evaluate),
            "review": (Candidates, iteration.review),
            "choose_parent": (Pick, iteration.choose_parent),
            "stop": (Pick, iteration.stop),
        }
        tools = {name: (shape, self._watched(name, use)) for name, (shape, use) in tools.items()}
        tools |= {"read_file": (File, self._read_file), "shell": (Shell, self._shell)}
        return [AgentTool(name, render(f"infinity/tools/{name}"), *tools[name]) for name in tools]

    def _watched(self, name: str, use: Use) -> Use:
        """A step of the procedure needs the procedure, and each refusal goes on the record."""

        async def watched(arguments: BaseModel) -> str:
            try:
                if not self._has_loaded():
                    raise BadInputError(f"load the skill {self._meta_skill.name} first.")
                if self._iteration.choice:
                    raise BadInputError("this iteration is over.")
                return await use(arguments)
            except BadInputError as refusal:
                refused = Refusal(step=self._search.step.number, tool=name, reason=str(refusal))
                self._iteration.state.refusals.append(refused)
                raise

        return watched

    async def _read_file(self, asked: File) -> str:
        files = meta_skill_files(self._meta_skill) | working_files(self._iteration)
        if (text := files.get(asked.path.removeprefix("./"))) is None:
            there = clip(", ".join(files), LISTED_CHARACTERS)
            raise BadInputError(f"there is no such file. There are: {there}")
        return text

    async def _shell(self, asked: Shell) -> str:
        files = working_files(self._iteration)
        return await self._search.run_command(asked.command, self._meta_skill, files)
