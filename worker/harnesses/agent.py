"""Our own agent: a shell and file tools in the sandbox, and skills that it may choose to load."""

from skillratchet.outcome import Outcome
from skillratchet.skills import Skill
from worker.harnesses import discovery
from worker.harnesses.base import Assignment, Environment
from worker.harnesses.loop import Conversation, OutOfTurns, Stop
from worker.harnesses.tools import WorkspaceTools
from worker.harnesses.traces import trace_of
from worker.harnesses.workspaces import TaskWorkspace, task_workspace
from worker.models import Message, Request
from worker.prompts import render


async def run(skill: Skill | None, assignment: Assignment, environment: Environment) -> Outcome:
    offered = discovery.offered_skills(skill, environment)
    setup, files = assignment.setup, assignment.files
    async with task_workspace(environment, setup, files, offered) as workspace:
        discovery.install(workspace, offered)
        conversation = _conversation(workspace, offered, assignment, environment)

        def loaded() -> bool | None:
            seen = conversation.messages
            return discovery.was_loaded(skill, offered, seen, assignment.prompt) if skill else None

        failure = None
        try:
            for text in (assignment.opening, *assignment.follow_ups):
                message = Message(role="user", content=text)
                await conversation.say(message, lambda: assignment.only_triggers and bool(loaded()))
                if assignment.only_triggers and loaded():
                    break
        except Stop as stop:
            failure = None if assignment.only_triggers and isinstance(stop, OutOfTurns) else stop
        outcome = Outcome(
            output=conversation.last_reply,
            trace=trace_of("agent", environment.model_name, conversation.messages),
            failure=failure and str(failure),
            skill_loaded=loaded(),
        )
        return await workspace.with_changes(outcome)


def _conversation(
    workspace: TaskWorkspace, offered: list[Skill], assignment: Assignment, environment: Environment
) -> Conversation:
    settings = environment.settings
    tools = WorkspaceTools(workspace, assignment.seconds(settings), settings.command_seconds).all()
    system = render("agent/system", catalogue=discovery.catalogue(offered))
    return Conversation(
        environment.ask_target,
        [Message(role="system", content=system), *assignment.earlier_messages],
        [discovery.skill_loader(offered), *tools] if offered else tools,
        assignment.turns(settings),
        Request(messages=(), max_tokens=settings.max_tokens, temperature=settings.temperature),
    )
