"""The routing world in several domains, with a meta-agent that does what its meta-skill says."""

import json
import re

from tests.support import routing
from tests.support.model_server import text_of

REVIEW_STEP = "Call `review` on them."
THOROUGH = "Mend every cause that you see."
LOPSIDED = "Mend every cause that you see, but leave legal skills as they are."
APPROVAL = {"reason": "Sound.", "verdict": "approve", "duties_lost": []}


def skill_of(domain):
    return routing.SKILL.replace("name: router", f"name: {domain}")


def tasks_of(name, size=4):
    return routing.tasks_csv(size, size, size).replace(".,", f". From {name}.,")


def draft(*edits, **fields):
    said = {"observation": "No rule.", "change": "Add one.", "expected_effect": "Right queues."}
    return said | {"edits": edits} | fields


def append(content, **fields):
    return {"op": "append", "content": content} | fields


def tool_call(tool, /, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": function}]}


def results_of(call):
    return [text_of(message) for message in call.body["messages"] if message["role"] == "tool"]


def is_meta_agent(call):
    return any(tool["function"]["name"] == "choose_parent" for tool in call.body.get("tools", ()))


def is_outer(call):
    return "It is itself a procedure" in call.prompt


def meta_agent(call, propose=None):
    """It knows nothing of reviews, or of how much to mend, but what the loaded text tells it."""
    if not (results := results_of(call)):
        return tool_call("load_skill", name=re.search(r"- ([\w-]+): ", call.system)[1])
    procedure, last = results[0], results[-1]
    parent = re.search(r"The parent is (v\d+)", call.prompt)[1]
    made = re.findall(r"Made (v\d+)", "".join(results))
    if len(results) == 1:
        return tool_call("roll_out")
    if len(results) == 2 and (proposal := (propose or mend)(call, procedure)):
        return tool_call("create_candidate", **proposal)
    if last.startswith("Made"):
        return tool_call("evaluate", candidates=made)
    if " scores " in last and made and REVIEW_STEP in procedure:
        return tool_call("review", candidates=made)
    if not made:
        return tool_call("stop", version=parent, reason="Nothing is left.")
    if last.startswith("Error"):
        return tool_call("choose_parent", version=parent, reason="It could not be chosen.")
    return tool_call("choose_parent", version=made[-1], reason="It scores higher.")


def mend(call, procedure):
    shown = results_of(call)[1]
    wrong = re.findall(r"is about (\w+)\..*\nOutput: (\w+)", shown)
    topics = [topic for topic, queue in routing.QUEUES.items() if (topic, "amber") in wrong]
    topics = [topic for topic in topics if topic != "refunds"]
    if LOPSIDED in procedure and "name: legal" in shown:
        return None
    chosen = topics if "every cause" in procedure else topics[:1]
    return chosen and draft(*(append(routing.rule(topic)) for topic in chosen))


def reviewer(call):
    candidate = re.search(r"<skill>(.*?)</skill>", call.prompt, re.DOTALL)[1]
    lost = ["review"] if "name: meta-skill" in candidate and REVIEW_STEP not in candidate else []
    return APPROVAL | {"duties_lost": lost}


class World:
    """Set `revisions` to the edits that the outer loop's agent tries, one an iteration."""

    revisions = (append(THOROUGH),)
    reviewer = staticmethod(reviewer)
    target = staticmethod(routing.target)

    def __call__(self, call):
        if call.model == "target":
            return self.target(call)
        if is_meta_agent(call):
            return self.agent(call)
        return (
            json.dumps(self.reviewer(call)) if "verdict" in call.fields else routing.respond(call)
        )

    def agent(self, call):
        return meta_agent(call, self._revise if is_outer(call) else None)

    def _revise(self, call, _):
        return draft(self.revisions[int(re.search(r"This is iteration (\d+)", call.prompt)[1]) - 1])


def following(*steps):
    """An agent that makes these calls in each iteration, whatever it is told."""

    def agent(call):
        done = len(results_of(call))
        return tool_call(steps[done][0], **steps[done][1]) if done < len(steps) else "Finished."

    return agent
