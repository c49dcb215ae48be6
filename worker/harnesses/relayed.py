"""A rollout in which code inside the sandbox drives the model, through the relay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skillratchet.outcome import Outcome
from skillratchet.skills import Skill
from worker.harnesses.base import Assignment, Environment
from worker.harnesses.discovery import was_loaded
from worker.harnesses.loop import OutOfTurns, Stop
from worker.harnesses.relay import open_relay
from worker.harnesses.traces import trace_of
from worker.harnesses.workspaces import TaskWorkspace, ending
from worker.models import Message
from worker.sandbox.types import MIB, Limits

# The relay keeps the time. Agent programs are large, and start many threads.
LIMITS = Limits(seconds=7 * 86_400, memory_bytes=4096 * MIB, processes=512, output_bytes=64 * MIB)
SHOWN_CHARACTERS = 1500


class _Loaded(Stop):
    """All that a trigger task asks is known."""


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    version: str  # of the code, for the trace
    stdin: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    readable: Sequence[Path] = ()


@dataclass(frozen=True)
class Relayed:
    outcome: Outcome  # its output is the model's last reply
    turns: int


async def run_relayed(
    command: Command,
    workspace: TaskWorkspace,
    skill: Skill | None,
    offered: Sequence[Skill],
    assignment: Assignment,
    environment: Environment,
) -> Relayed:
    settings, loaded, failure = environment.settings, False, None
    async with open_relay(environment, assignment.turns(settings)) as relay:

        def watch() -> None:
            nonlocal loaded  # a program may later drop old turns to make room
            if skill and not loaded:
                loaded = was_loaded(skill, offered, relay.messages, assignment.prompt)
            if loaded and assignment.only_triggers:
                raise _Loaded

        relay.watcher = watch
        running = workspace.run(
            command.words,
            command.env,
            stdin=command.stdin.encode(),
            limits=LIMITS,
            readable=command.readable,
            endpoint=relay.endpoint,
        )
        try:
            if not (result := await relay.supervise(running, assignment.seconds(settings))).ok:
                said = (result.stderr or result.stdout).decode(errors="replace").replace("\0", "")
                failure = f"The harness {ending(result)}. {said[-SHOWN_CHARACTERS:]}".strip()
        except Stop as stop:
            if not (assignment.only_triggers and isinstance(stop, _Loaded | OutOfTurns)):
                failure = str(stop)
    messages = relay.messages or [Message(role="user", content=assignment.prompt)]
    outcome = Outcome(
        output=relay.answer,
        trace=trace_of(settings.name, environment.model_name, messages, command.version),
        failure=failure,
        skill_loaded=loaded if skill else None,
    )
    return Relayed(await workspace.with_changes(outcome), relay.turns)
