"""The tools with which an agent works in its sandbox."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from skillratchet.datasets.task import image_type
from skillratchet.errors import BadInputError
from skillratchet.skills import SkillFile
from worker.harnesses.loop import RESULT_CHARACTERS, AgentTool, Stop
from worker.harnesses.workspaces import TaskWorkspace, ending, printed
from worker.models import Image
from worker.prompts import render
from worker.sandbox import types as sandbox


class Shell(BaseModel):
    command: str


class Read(BaseModel):
    path: str
    first_line: int = Field(1, ge=1)


class Write(BaseModel):
    path: str
    content: str


class Search(BaseModel):
    pattern: str
    path: str = "."


class WorkspaceTools:
    def __init__(self, workspace: TaskWorkspace, seconds: float, command_seconds: float) -> None:
        self._workspace, self._command_seconds = workspace, command_seconds
        self._seconds = self._seconds_left = seconds

    def all(self) -> list[AgentTool[Any]]:
        tools: dict[str, tuple[Any, Any]] = {
            "shell": (Shell, self._shell),
            "read_file": (Read, self._read),
            "write_file": (Write, self._write),
            "search": (Search, self._search),
        }
        return [AgentTool(name, render(f"agent/tools/{name}"), *tools[name]) for name in tools]

    async def _shell(self, asked: Shell) -> str:
        result = await self._run(asked.command)
        if result.ok:
            return printed(result) or "[No output.]"
        return f"{printed(result)}\n[The command {ending(result)}.]".lstrip()

    async def _read(self, asked: Read) -> str | Image:
        content = self._workspace.read(asked.path)
        if image := as_image(asked.path, content):
            return image
        if (text := SkillFile(content).text) is None:
            raise BadInputError(f"{asked.path} is not UTF-8 text. Open it with a program.")
        rest = "".join(text.splitlines(keepends=True)[asked.first_line - 1 :])
        if len(rest) <= RESULT_CHARACTERS:
            return rest or "[No lines.]"
        page = rest[: RESULT_CHARACTERS - 100].rsplit("\n", 1)[0]
        return f"{page}\n[More follows, from line {asked.first_line + len(page.splitlines())}.]"

    async def _write(self, asked: Write) -> str:
        content = asked.content.encode(errors="replace")
        self._workspace.write({asked.path: sandbox.File(content, content.startswith(b"#!"))})
        return f"Wrote {len(content)} bytes."

    async def _search(self, asked: Search) -> str:
        grep = ["grep", "-rnIE", "--exclude-dir=.agents", "-e", asked.pattern, "--", asked.path]
        return printed(await self._run(grep)) or "[No matches.]"

    async def _run(self, command: str | Sequence[str]) -> sandbox.Outcome:
        limits = sandbox.Limits(seconds=min(self._command_seconds, self._seconds_left))
        result = await self._workspace.run(command, limits=limits)
        self._seconds_left -= max(result.seconds, limits.seconds * (result.limit == "time"))
        if self._seconds_left <= 0:
            raise Stop(f"The agent's commands took more than {self._seconds:g} seconds.")
        return result


def as_image(path: str, content: bytes) -> Image | None:
    media_type = image_type(path)
    return Image(media_type=media_type, data=b64encode(content).decode()) if media_type else None
