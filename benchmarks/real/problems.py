"""The tasks and their splits. Tuning uses `TUNING`, which shares no label with `REPORTED`."""

import csv
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

from benchmarks.real import messages
from skillratchet.datasets import Task
from skillratchet.skills import SKILL_MD, Skill, SkillFile

SIZES = {"train": 80, "val": 30, "test": 100}
DISJOINT_SEEDS = 4  # in a row share no test task: Banking77 has 40 for an intent

TRANSFERS = (
    "balance_not_updated_after_bank_transfer",
    "beneficiary_not_allowed",
    "cancel_transfer",
    "declined_transfer",
    "failed_transfer",
    "pending_transfer",
    "receiving_money",
    "transfer_into_account",
    "transfer_not_received_by_recipient",
    "transfer_timing",
)
CARDS = (
    "activate_my_card",
    "card_about_to_expire",
    "card_arrival",
    "card_delivery_estimate",
    "card_linking",
    "card_not_working",
    "get_physical_card",
    "getting_spare_card",
    "lost_or_stolen_card",
    "order_physical_card",
)
AREAS = {  # broad labels whose names say little, each by words in the names of its intents
    "access": ("pin", "passcode", "phone", "compromised"),
    "cash": ("cash_withdrawal", "atm", "cash_received", "swallowed"),
    "digital": ("virtual", "disposable", "apple"),
    "foreign": ("exchange", "currenc", "country"),
    "funding": ("top_up", "topping"),
    "profile": ("identity", "personal", "terminate", "age_limit", "source_of"),
    "spending": ("card_payment", "efund", "twice", "direct_debit", "extra_charge"),
}

Pair = tuple[str, str]  # an input and its answer


@dataclass(frozen=True)
class Problem:
    instructions: str
    labels: tuple[str, ...]  # to which answers are constrained, if any
    tasks: list[Task]

    def split(self, name: str) -> list[Task]:
        return [task for task in self.tasks if task.split == name]


def skill_with(instructions: str) -> Skill:
    text = f"---\nname: benchmark\ndescription: Answers a message.\n---\n\n{instructions}\n"
    return Skill({SKILL_MD: SkillFile(text.encode())})


def intents(names: Sequence[str], data: Path, seed: int) -> Problem:
    return _banking(lambda intent: intent if intent in names else None, "intent", data, seed)


def areas(data: Path, seed: int) -> Problem:
    def area_of(intent: str) -> str | None:
        return next((area for area in AREAS if any(word in intent for word in AREAS[area])), None)

    return _banking(area_of, "area", data, seed)


def domains(data: Path, seed: int) -> Problem:
    rows, by_domain = (
        json.loads((data / "clinc150/data" / name).read_bytes())
        for name in ("data_full.json", "domains.json")
    )
    domain_of = {intent: domain for domain, members in by_domain.items() for intent in members}
    searched, tested = ([(text, domain_of[i]) for text, i in rows[s]] for s in ("train", "test"))
    return _routing("Route the user's message to one domain", searched, tested, seed)


def convention(what: str, write: Callable[[random.Random], Pair], _: Path, seed: int) -> Problem:
    draw, pairs = random.Random(f"{what} {seed}"), dict[str, str]()
    while len(pairs) < sum(SIZES.values()):
        pairs.update([write(draw)])
    instructions = f"Reply with the {what} in the message, in our house format, and nothing else."
    return Problem(instructions, (), _numbered(pairs.items()))


def _banking(label_of: Callable[[str], str | None], noun: str, data: Path, seed: int) -> Problem:
    def read(name: str) -> list[Pair]:
        with (data / "banking77/banking_data" / name).open(newline="", encoding="utf-8") as file:
            rows = [
                (row["text"].strip(), label_of(row["category"])) for row in csv.DictReader(file)
            ]
        return [(text, label) for text, label in rows if label]

    request = f"Route the bank customer's message to one {noun}"
    return _routing(request, read("train.csv"), read("test.csv"), seed)


def _routing(request: str, searched: list[Pair], tested: list[Pair], seed: int) -> Problem:
    """Train and val come from the data's own train split, and test from its test split."""
    start = seed % DISJOINT_SEEDS * SIZES["test"]
    test = _balanced(tested, random.Random("test"))[start : start + SIZES["test"]]
    held_out = {text.casefold() for text, _ in test}
    others = [pair for pair in searched if pair[0].casefold() not in held_out]
    others = _balanced(others, random.Random(seed))[: SIZES["train"] + SIZES["val"]]
    labels = tuple(sorted({label for _, label in tested}))
    instructions = f"{request}: {', '.join(labels)}. Reply with its name only."
    return Problem(instructions, labels, _numbered(others + test))


def _balanced(pairs: Iterable[Pair], draw: random.Random) -> list[Pair]:
    """Shuffled, and then with the labels taking turns."""
    by_label = defaultdict(list)
    for text, label in dict(pairs).items():
        by_label[label].append((text, label))
    piles = [draw.sample(pile, len(pile)) for pile in by_label.values()]
    return list(filter(None, chain.from_iterable(zip_longest(*piles))))


def _numbered(pairs: Iterable[Pair]) -> list[Task]:
    splits = [split for split, size in SIZES.items() for _ in range(size)]
    return [
        Task(id=f"t{number}", input=text, expected=answer, split=split)
        for number, ((text, answer), split) in enumerate(zip(pairs, splits, strict=True))
    ]


REPORTED = {
    "transfers": partial(intents, TRANSFERS),
    "domains": domains,
    "dates": partial(convention, "due date", messages.due_date),
}
TUNING = {
    "cards": partial(intents, CARDS),
    "areas": areas,
    "refunds": partial(convention, "amount to refund", messages.refund),
    "meetings": partial(convention, "day and time of the meeting", messages.meeting_time),
}
PROBLEMS: dict[str, Callable[[Path, int], Problem]] = REPORTED | TUNING
