"""A small world for tests: messages go to the queue of their topic, if the skill says so."""

import json
import re

QUEUES = {"refunds": "amber", "logins": "birch", "parcels": "cedar", "invoices": "delta"}
DEFAULT = "amber"
SKILL = """---
name: router
description: Routes a support message to the queue of the team that should answer it.
---

Answer with one queue: amber, birch, cedar or delta.
"""
MESSAGE = re.compile(r"Message (\w+)-(\d+) is about (\w+)\.")


def rule(topic):
    return f"- {topic}: answer {QUEUES[topic]}"


def tasks_csv(train=16, val=12, test=32, regression=0):
    topics, rows = list(QUEUES), ["id,input,expected,split"]
    for split, size in {"train": train, "val": val, "test": test, "regression": regression}.items():
        for number in range(size):
            topic, id = topics[number % len(topics)], f"{split}-{number}"
            rows.append(f"{id},Message {id} is about {topic}.,{QUEUES[topic]},{split}")
    return "\n".join(rows) + "\n"


def split_of(call):
    """The split of the task that a target call is about."""
    found = MESSAGE.search(call.last)
    return found and found[1]


def target(call):
    if not (found := MESSAGE.search(call.last)):
        return "OK"
    stated = re.findall(rf"{found[3]}[:,] answer (\w+)", call.system)
    return stated[-1] if stated else DEFAULT


def optimizer(call):
    shown = MESSAGE.findall(call.prompt)
    if "inputs" in call.fields:  # it gives no examples, and so is asked for topics
        return json.dumps({"inputs": []})
    if "topic" in call.fields:
        return json.dumps({"topic": shown[0][2]})
    cited = {topic: [f"{s}-{n}" for s, n, t in shown if t == topic] for _, _, topic in shown}
    edits = [{"op": "append", "content": rule(t), "evidence": ids} for t, ids in cited.items()]
    return json.dumps({"edits": edits})


def respond(call):
    return optimizer(call) if call.model == "optimizer" else target(call)
