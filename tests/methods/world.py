"""The routing world, with an optimizer that can follow every method.

No rule helps with invoices, so there is always something left to fix.
"""

import json
import re

from tests.infinity import world as infinity
from tests.methods import harness
from tests.support import routing
from tests.support.model_server import Call, text_of
from worker.models import Reply, ToolCall

FILLER = "Please do remember that it is really very important to take your time."
WORDY = f"{routing.SKILL}\n{routing.rule('logins')}\n\n{FILLER}\n"
RULE = re.compile(r"- \w+: answer \w+")
PROMPT_OVERHEAD = 200  # tokens, so that one rule is no large share of a rollout


class DirectModel:
    """Hands requests to the scripted server without HTTP, which is most of a test's time."""

    def __init__(self, server, endpoint, *_):
        self.server, self.name = server, endpoint.model

    async def ready(self): ...

    async def aclose(self): ...

    async def complete(self, request, *_):
        body = {"model": self.name, "messages": [m.model_dump() for m in request.messages]}
        if request.json_schema:
            body["response_format"] = {"json_schema": {"schema": request.json_schema}}
        if request.tools:
            body["tools"] = [{"function": tool.model_dump()} for tool in request.tools]
        call = Call(body, "")
        reply = self.server.respond(call)
        self.server.answered.append(call)
        message = {"content": reply} if isinstance(reply, str) else reply
        calls = [
            ToolCall(id=c["id"], name=f["name"], arguments=json.loads(f["arguments"]))
            for c in message.get("tool_calls", ())
            for f in [c["function"]]
        ]
        return Reply(
            text=message["content"] or "",
            tool_calls=tuple(calls),
            input_tokens=len(call.prompt) // 4 + PROMPT_OVERHEAD,
            seconds=message.get("seconds", 0),
            truncated=message.get("finish_reason") == "length",
        )


class Script:
    """Set an attribute to a function of the call, or to a reply, to script that one role."""

    def __call__(self, call):
        reply = getattr(self, role_of(call))
        reply = reply(call) if callable(reply) else reply
        return reply if isinstance(reply, str) or "content" in reply else json.dumps(reply)

    def target(self, call):
        return routing.DEFAULT if "invoices" in call.last else routing.target(call)

    def analyst(self, call):
        if "aim is a shorter skill" in call.prompt:
            return {"edits": [delete(FILLER)] if FILLER in skill_in(call) else []}
        return {"edits": []} if "got right" in call.prompt else routing.optimizer(call)

    def merge(self, call):
        return {"edits": pool_in(call)}

    def rank(self, call):
        hopeless = ["invoices" in str(edit) for edit in pool_in(call)]
        return {"selected_indices": sorted(range(len(hopeless)), key=hopeless.__getitem__)}

    def rewrite(self, call):
        topics = [topic for *_, topic in routing.MESSAGE.findall(call.prompt)]
        rules = dict.fromkeys([*RULE.findall(call.prompt), *map(routing.rule, topics)])
        return {"body": "\n".join(["Pick a queue.", *rules])}

    slow_update = {"slow_update_content": "Read the whole message."}
    memory = {"meta_skill_content": "Short rules work."}

    attribute = staticmethod(harness.attribute)
    brief = staticmethod(harness.brief)
    patch = harness.patch()

    meta_agent = staticmethod(infinity.meta_agent)
    review = infinity.APPROVAL

    def other(self, call):
        return routing.optimizer(call)

    def agent(self, call):
        """Reads every sample, tries for held-out answers, then submits."""
        if not tool_results(call):
            return read(*re.findall(r"samples/\w+/\S+\.md", call.prompt), "skill/evals/answers.md")
        return use(("submit", self.submit(call) if callable(self.submit) else self.submit))

    def submit(self, call):
        failed, passed = samples_read(call, "failed"), samples_read(call, "passed")
        if "aim is a shorter skill" in call.prompt:
            return idea(passed[0][0], delete(FILLER))
        topic = min((topic for _, topic in failed), key=list(routing.QUEUES).index)
        ids = [id for id, about in failed if about == topic]
        edit = append(routing.rule(topic), evidence=ids, checked_against=passed[0][0])
        return idea(ids[0], edit)


def role_of(call):
    if call.model == "target":
        return "target"
    if "tools" in call.body:
        return "meta_agent" if infinity.is_meta_agent(call) else "agent"
    if "flag" in call.fields:
        return "patch"
    if "edits" in call.fields:
        return "merge" if "Merge them" in call.prompt else "analyst"
    roles = {
        "selected_indices": "rank",
        "body": "rewrite",
        "slow_update_content": "slow_update",
        "meta_skill_content": "memory",
        "better": "judge",
        "verdict": "review",
        "failures": "attribute",
        "decisions": "brief",
    }
    return next((role for field, role in roles.items() if field in call.fields), "other")


def asked(models, role):
    return [call for call in models.answered if role_of(call) == role]


def append(content, **fields):
    return {"op": "append", "content": content} | fields


def delete(target):
    return {"op": "delete", "target": target}


def idea(task, *edits, **fields):
    reasons = {"because": "No rule.", "change": "Add a rule.", "would_give": "The right queue."}
    return {"task": task, "edits": edits} | reasons | fields


def use(*calls):
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls]
    made = [{"id": f"c{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
    return {"content": None, "tool_calls": made}


def read(*paths):
    return use(*(("read_file", {"path": path}) for path in paths))


def tool_results(call):
    return [text_of(message) for message in call.body["messages"] if message["role"] == "tool"]


def samples_read(call, status):
    texts = "".join(text for text in tool_results(call) if f"status: {status}" in text)
    return [(f"{split}-{n}", topic) for split, n, topic in routing.MESSAGE.findall(texts)]


def skill_in(call):
    return re.search(r"<skill>(.*)</skill>", call.prompt, re.DOTALL)[1]


def pool_in(call):
    found = re.findall(r"(?m)^\[\d+\] (\w+) in .*?(?:target|\n  content): (.*)", call.prompt)
    return [append(text) if op == "append" else delete(text) for op, text in dict.fromkeys(found)]


def in_turn(*replies):
    """One reply for each call, and the last from then on."""
    left = list(replies)
    return lambda call: left.pop(0) if len(left) > 1 else left[0]
