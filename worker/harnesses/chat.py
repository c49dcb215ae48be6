"""The skill as the system prompt, and one model call for each of the user's messages."""

from skillratchet.outcome import Outcome
from skillratchet.skills import Skill, SkillFile
from worker.harnesses.base import Assignment, Environment
from worker.harnesses.loop import Conversation, Stop
from worker.harnesses.tools import as_image
from worker.harnesses.traces import trace_of
from worker.models import Message, Request
from worker.prompts import readable_files, render


async def run(skill: Skill | None, assignment: Assignment, environment: Environment) -> Outcome:
    settings = environment.settings
    free = Request(messages=(), max_tokens=settings.max_tokens, temperature=settings.temperature)
    choices = settings.choices if isinstance(settings.choices, tuple) else ()
    graded = free.model_copy(update={"choices": choices, "json_schema": settings.json_schema})
    said = [await _opening(assignment, environment)]
    said += [Message(role="user", content=text) for text in assignment.follow_ups]
    earlier = [*instructions(skill), *assignment.earlier_messages]
    conversation = Conversation(environment.ask_target, earlier, max_turns=len(said))
    failure = None
    try:
        for message in said:
            conversation.options = graded if message is said[-1] else free
            await conversation.say(message)
    except Stop as stop:
        failure = str(stop)
    trace = trace_of("chat", environment.model_name, conversation.messages)
    return Outcome(output=conversation.last_reply, trace=trace, failure=failure)


async def _opening(assignment: Assignment, environment: Environment) -> Message:
    """The prompt, with the task's images attached and its text files written out."""
    if not assignment.files:
        return Message(role="user", content=assignment.prompt)
    files = await environment.load_files(assignment.files)
    images = {path: image for path, data in files.items() if (image := as_image(path, data))}
    texts = {path: SkillFile(files[path]).text or "" for path in files if path not in images}
    content = render("chat", body=assignment.prompt, files=texts)
    return Message(role="user", content=content, images=tuple(images.values()))


def instructions(skill: Skill | None) -> list[Message]:
    """A chat model cannot open files, so the skill's references come along."""
    if skill is None:
        return []
    references = {
        path: text
        for path, text in readable_files(skill).items()
        if path.endswith((".md", ".txt"))
        and not path.startswith("requirements.txt")
        and not path.upper().startswith(("LICENSE", "README"))
    }
    return [Message(role="system", content=render("chat", body=skill.body, files=references))]
