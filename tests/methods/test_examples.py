"""`ratchet`'s made-up examples, with a target that learns from nothing else."""

import json
import re

import pytest

from tests.support import routing
from worker.methods.ratchet.examples import form_of

TASKS = routing.tasks_csv(train=16, val=4, test=4)
EXAMPLE = re.compile(r"Input: (.*)\nAnswer: (.*)")


def by_example(call):
    topic = routing.MESSAGE.search(call.last)[3]
    answers = [answer for text, answer in EXAMPLE.findall(call.system) if topic in text]
    return answers[-1] if answers else routing.DEFAULT


def learning(reword, target=by_example):
    def respond(call):
        if "inputs" in call.fields:
            return json.dumps({"inputs": [*map(reword, routing.MESSAGE.finditer(call.prompt))]})
        if call.model == "optimizer":
            return routing.optimizer(call)
        return target(call)

    return respond


def reworded(message):
    return f"Question {message[2]}, on {message[3]}"


def test_the_first_examples_cover_every_label_and_come_from_train(bench, models):
    models.respond = learning(reworded)
    run = bench.finish(tasks=TASKS)
    examples = EXAMPLE.findall(bench.best.text)
    assert (bench.fates, run["test"]["best"], len(examples)) == (["kept"], 1, 10)
    assert {answer for _, answer in examples} == set(routing.QUEUES.values())
    shown = [routing.MESSAGE.findall(call.prompt) for call in models.calls_to("optimizer")]
    assert {split for messages in shown for split, *_ in messages} == {"train"}


def test_an_example_that_copies_its_task_is_left_out_and_the_rest_stay(bench, models):
    models.respond = learning(lambda found: found[0] if int(found[2]) < 8 else reworded(found))
    bench.finish(tasks=TASKS)
    assert EXAMPLE.search(bench.best.text) and "Message" not in bench.best.text


def test_a_copy_is_sent_back_once_to_be_shortened(bench, models):
    copying, rewording = learning(lambda found: found[0]), learning(reworded)
    models.respond = lambda call: (rewording if "Shorten" in call.prompt else copying)(call)
    bench.finish(tasks=TASKS)
    assert len(EXAMPLE.findall(bench.best.text)) == 10


def test_failures_that_the_examples_fixed_unseen_get_none_of_their_own(bench, models):
    models.respond = learning(reworded)
    bench.finish(tasks=routing.tasks_csv(train=40, val=4, test=4), ratchet={"batch": 8})
    assert bench.fates == ["kept"]


def test_examples_that_fix_only_their_own_models_give_way_to_rules(bench, models):
    def by_heart(call):
        own = dict(EXAMPLE.findall(call.system)).get(reworded(routing.MESSAGE.search(call.last)))
        return own or routing.target(call)

    models.respond = learning(reworded, by_heart)
    assert bench.finish(tasks=TASKS)["test"]["best"] == 1
    assert bench.fates[0] == "no_fix" and not EXAMPLE.search(bench.best.text)


def test_an_example_stays_on_its_line_and_they_stop_at_the_growth_cap(bench, models):
    models.respond = learning(lambda found: f"{reworded(found)}\n\n# Heading\n" + "word " * 300)
    bench.finish(tasks=TASKS)
    assert bench.fates[0] == "kept" and "too_long" not in bench.fates
    assert "\n# Heading" not in bench.best.text and len(EXAMPLE.findall(bench.best.text)) < 8


AMOUNTS = "id,input,expected,split\n" + "\n".join(
    f"{split}-{n},Pay back {n} euros,EUR {n}.00,{split}"
    for split, start in (("train", 10), ("val", 30), ("test", 50))
    for n in range(start, start + 8)
)


@pytest.mark.parametrize("first_reply", ["{} euros", "EUR 99.99"])
def test_examples_of_a_format_are_asked_for_only_when_the_form_is_wrong(bench, models, first_reply):
    made_up = {"Refund 77 euros": "EUR 77.00", "Refund 78 euros": "78", "Ten euros": "EUR 10.00"}

    def respond(call):
        if "examples" in call.fields:
            return json.dumps({"examples": [{"input": q, "answer": a} for q, a in made_up.items()]})
        if call.model == "optimizer":
            return json.dumps({"edits": []})
        return ("EUR {}.00" if "EUR" in call.system else first_reply).format(call.last.split()[2])

    models.respond = respond
    bench.finish(tasks=AMOUNTS)
    kept = [("Refund 77 euros", "EUR 77.00")] if "euros" in first_reply else []
    assert EXAMPLE.findall(bench.best.text) == kept


def test_a_form_keeps_digits_and_marks_but_not_the_length_of_words():
    assert form_of(" Tue-07h30") == form_of("März-19h05") != form_of("Tue-7h30")
