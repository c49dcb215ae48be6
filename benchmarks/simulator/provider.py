"""The two simulated models, answering each optimizer in the format that it asks for."""

import json
import random
import re
from collections import Counter
from typing import Any

from benchmarks.simulator.world import (
    SEED_SKILL,
    SENTENCE,
    Kind,
    Proposal,
    Sentence,
    Task,
    World,
    meaning,
)

OPTIMIZER_CALL_COST = 10  # in rollouts: a longer prompt, a longer reply, a dearer model
Json = dict[str, Any]

CURRENT_SKILL = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"\A.*<skill>(.*?)</skill>",  # the last one: instructions may mention the tag
        r"## Current (?:Epoch's )?Skill\n(.*?)\n## ",  # SkillOpt
        r"```\n(.*?)\n```",  # GEPA
    )
]
# SkillOpt's digest of earlier steps quotes answers, but holds no traces.
STEP_SUMMARY = re.compile(r"## Previous Steps in This Epoch\n.*?\n(?=## )", re.DOTALL)


class Provider:
    def __init__(self, world: World) -> None:
        self.world = world
        self.calls: Counter[str] = Counter()
        self.held_out_shown: set[str] = set()
        self.skill_not_found = 0
        self.test_calls_during_search = 0
        self._repeats: Counter[str] = Counter()

    @property
    def cost(self) -> int:
        """What the search spent. Test rollouts report on it and are not charged."""
        calls = self.calls
        return calls["train"] + calls["val"] + OPTIMIZER_CALL_COST * calls["optimizer"]

    def target(self, prompt: str) -> str:
        tasks = self.world.tasks_in(prompt)
        if not tasks:
            return "Which case?"
        task, skill = tasks[-1], self.world.read(prompt)
        self._count(task.split)
        passed = self.world.passes(skill, task, self._rng(f"{task.id} {skill}"))
        code = task.answer if passed else task.wrong_answer
        return f"<answer>{code}</answer>" if "<answer>" in prompt else code

    def optimizer(self, prompt: str, schema: Json | None = None) -> str:
        self._count("optimizer")
        traces = self.world.traces_in(STEP_SUMMARY.sub("", prompt))
        shown = traces + self.world.tasks_in(prompt)
        self.held_out_shown |= {task.id for task in shown if task.split != "train"}
        text = next((m[1] for p in CURRENT_SKILL if (m := p.search(prompt))), "")
        self.skill_not_found += SEED_SKILL not in text
        skill = self.world.read(text)
        if traces:
            proposals = self._reflect(prompt, skill, traces)
            edits = [
                self._edit(p.sentence, p.delete, [t.id for t in p.evidence]) for p in proposals
            ]
        else:
            edits = self._merge(prompt, skill)

        if "``` blocks" in prompt:  # GEPA wants the whole new text
            return f"```\n{_apply(text, edits)}\n```"
        patch = {"edits": edits, "reasoning": "Grouped the failures by cause."}
        others: Json = {
            "patch": patch,
            # A pool to rank arrives best supported first.
            "selected_indices": list(range(len(re.findall(r"(?m)^\[\d+\]", prompt)))),
            "slow_update_content": "\n".join(edit["content"] for edit in edits if edit["content"]),
            "meta_skill_content": "Fix causes.",
        }
        if schema is not None:
            return json.dumps(_fill(schema, patch | others, schema))
        return json.dumps(
            {key: reply for key, reply in others.items() if f'"{key}"' in prompt} or patch
        )

    def _count(self, kind: str) -> None:
        self.calls[kind] += 1
        if kind != "test":
            self.test_calls_during_search = self.calls["test"]

    def _reflect(
        self, prompt: str, skill: tuple[Sentence, ...], traces: list[Task]
    ) -> list[Proposal]:
        rng = self._rng(prompt)
        failures = [task for task in traces if task.wrong_answer in prompt]
        if not failures and rng.random() < 0.5:
            return [Proposal(Sentence(Kind.FILLER, 0, rng.getrandbits(16)), ())]
        # A sentence quoted outside the skill was tried before; the model heeds that half the time.
        tried = {meaning(s) for s in self.world.read(prompt) if s not in skill}
        proposals = self.world.reflect(skill, failures, len(traces), rng)
        return [p for p in proposals if meaning(p.sentence) not in tried or rng.random() < 0.5]

    def _merge(self, prompt: str, skill: tuple[Sentence, ...]) -> list[Json]:
        """One edit for each meaning among those quoted, the best supported first."""
        groups: dict[Sentence, list[Sentence]] = {}
        support: Counter[Sentence] = Counter()
        cited: dict[Sentence, list[str]] = {}
        mentions = Counter(SENTENCE.findall(prompt))
        pieces = SENTENCE.split(prompt)
        for token, after in zip(pieces[1::2], pieces[2::2], strict=True):
            for sentence in self.world.read(f"Follow guideline g{token}."):
                if sentence in skill and mentions[token] == 1:
                    continue  # part of the skill, and not quoted again for deletion
                key = sentence if sentence in skill else meaning(sentence)
                stated = re.search(r'support(?:_count)?"?[:=] ?(\d+)', after)
                support[key] += int(stated[1]) if stated else 1
                groups.setdefault(key, []).append(sentence)
                cited.setdefault(key, []).extend(task.id for task in self.world.tasks_in(after))
        return [
            self._edit(groups[key][0], groups[key][0] in skill, cited[key])
            | {"support_count": count}
            for key, count in support.most_common()
        ]

    def _edit(self, sentence: Sentence, delete: bool, evidence: list[str]) -> Json:
        line = self.world.write(sentence)
        return {
            "op": "delete" if delete else "append",
            "target": line if delete else "",
            "content": "" if delete else line,
            "path": "SKILL.md",
            "file": "SKILL.md",
            "evidence": evidence,
            "source_type": "failure" if evidence else "success",
            "support_count": len(evidence),
        }

    def _rng(self, request: str) -> random.Random:
        """Fresh for a repeated request, and independent of the order of other requests."""
        self._repeats[request] += 1
        return random.Random(f"{self.world.seed} {self._repeats[request]} {request}")


def _apply(text: str, edits: list[Json]) -> str:
    for edit in edits:
        text = text.replace(edit["target"], "") if edit["target"] else f"{text}\n{edit['content']}"
    return text


def _fill(schema: Json, value: Any, root: Json) -> Any:
    """Shape a value to a JSON schema, with a neutral value for each field it lacks."""
    if value is None and "default" in schema:
        return schema["default"]
    if "$ref" in schema:
        return _fill(root["$defs"][schema["$ref"].rsplit("/", 1)[1]], value, root)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        if value is None and {"type": "null"} in options:
            return None
        shaped = [_fill(option, value, root) for option in options]
        op = value.get("op") if isinstance(value, dict) else None
        return next(
            (s for s in shaped if op and isinstance(s, dict) and s.get("op") == op), shaped[0]
        )
    if allowed := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return value if value in allowed else allowed[0]
    match schema.get("type"):
        case "object":
            known = value if isinstance(value, dict) else {}
            fields = schema.get("properties", {})
            return {name: _fill(field, known.get(name), root) for name, field in fields.items()}
        case "array":
            return [_fill(schema.get("items", {}), item, root) for item in value or []]
        case "string":
            return "See the evidence." if value is None else value
        case "integer" | "number":
            return 1 if value is None else value
        case "boolean":
            return False
    return value
