"""One model call, with the skill as the system prompt."""

from skillratchet.outcome import Outcome
from skillratchet.skills import Skill
from worker.harnesses.base import Assignment, Environment
from worker.harnesses.traces import trace_of
from worker.models import Message, Request
from worker.prompts import readable_files, render


async def run(skill: Skill | None, assignment: Assignment, environment: Environment) -> Outcome:
    settings = environment.settings
    messages = (*_instructions(skill), Message(role="user", content=assignment.prompt))
    reply = await environment.ask_target(
        Request(
            messages=messages,
            choices=settings.choices if isinstance(settings.choices, tuple) else (),
            json_schema=settings.json_schema,
            max_tokens=settings.max_tokens,
            temperature=settings.temperature,
        )
    )
    answer = Message(role="assistant", content=reply.text)
    return Outcome(
        output=reply.text,
        trace=trace_of("chat", environment.model_name, (*messages, answer)),
        failure=f"The reply was cut off at {settings.max_tokens} tokens."
        if reply.truncated
        else None,
    )


def _instructions(skill: Skill | None) -> list[Message]:
    """A chat model cannot open files, so the skill's references come along."""
    if skill is None:
        return []
    references = {
        path: text
        for path, text in readable_files(skill).items()
        if path.endswith((".md", ".txt")) and not path.upper().startswith(("LICENSE", "README"))
    }
    return [Message(role="system", content=render("chat", body=skill.body, files=references))]
