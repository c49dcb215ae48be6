"""A custom harness for the routing world, whose fault is that it cuts the skill short."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from skillratchet.outcome import Outcome
from tests.support import routing
from worker.harnesses.traces import trace_of
from worker.models import Message, Request

CUT = '    rules = skill.body.split("- ")[0]'
CODE = f"""def run(task, skill, model):
{CUT}
    asked = [{{"role": "system", "content": rules}}, {{"role": "user", "content": task.prompt}}]
    return model.chat(asked)["content"]
"""
SKILL = f"{routing.SKILL}\n{routing.rule('logins')}\n"
FOLDER = {"SKILL.md": "---\nname: loop\ndescription: A harness.\n---\n", "harness.py": CODE}


def patch(line="rules = skill.body", flag="WHOLE_SKILL", evidence=("train-1",), path="harness.py"):
    edits = [
        {"op": "insert_after", "target": CUT.strip(), "content": f"    if {flag}:\n        {line}"},
        {"op": "append", "content": f"{flag} = True"},
    ]
    edits = [edit | {"evidence": evidence, "path": path} for edit in edits]
    return {"summary": "Show all of the skill.", "flag": flag, "edits": edits}


def attribute(call):
    """The skill has a rule for logins alone."""
    return {
        "failures": [
            {
                "task": f"{split}-{number}",
                "cause": f"No rule for {topic} was shown.",
                "fault": "harness" if topic == "logins" else "skill",
            }
            for split, number, topic in dict.fromkeys(routing.MESSAGE.findall(call.prompt))
        ]
    }


def decision(change="Show the whole skill.", evidence=("train-1",)):
    reasons = {"problem": "The rules are cut off.", "risk": "Longer prompts."}
    return {"area": "context", "change": change, "evidence": evidence} | reasons


def brief(call):
    return {"decisions": [decision(evidence=re.findall(r"train-\d+", call.prompt))]}


async def run_in_process(version, assignment, environment):
    """In the sandbox's place, which takes a second a rollout. All of the code is the tests' own."""
    loop, said = asyncio.get_running_loop(), []

    def chat(messages):
        said[:] = [Message(**message) for message in messages]
        asking = environment.ask_target(Request(messages=tuple(said)))
        return {"content": asyncio.run_coroutine_threadsafe(asking, loop).result().text}

    names, output, failure = {}, "", None
    exec(version.files["harness.py"].text, names)
    skill = environment.skill(environment.settings.frozen_skill)
    try:
        with ThreadPoolExecutor(1) as own:  # the engine needs the loop's threads to answer it
            given = assignment, skill, SimpleNamespace(chat=chat)
            output = await loop.run_in_executor(own, names["run"], *given)
    except ZeroDivisionError as error:
        failure = repr(error)
    said = said or [Message(role="user", content=assignment.prompt)]
    return Outcome(output=output, failure=failure, trace=trace_of("custom", "target", said))


def approve_every_brief(lab):
    """From now on the lab's worker has a person beside it."""
    work = lab.work

    def approving():
        turns = work()
        for run in lab.get("/runs", status="awaiting_approval")["items"]:
            lab.post(f"/runs/{run['id']}/approve")
            turns += work()
        return turns

    lab.work = approving
