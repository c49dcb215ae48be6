import json

import pytest
from typer.testing import CliRunner

from skillratchet.cli.dataset import app
from skillratchet.datasets import Task, closed_labels, constant_baseline, load_dataset
from skillratchet.errors import BadInputError


def from_csv(text, **columns):
    return load_dataset("a.csv", text.encode(), columns)


def from_json(*records):
    return load_dataset("a.json", json.dumps(records).encode())


def answering(*answers):
    return [Task(id=str(n), input=str(n), expected=answer) for n, answer in enumerate(answers)]


@pytest.mark.parametrize(
    "header", ["question,answer", "Prompt,Expected Output", "text,label", "query,ground_truth"]
)
def test_usual_column_names_are_understood(header):
    (task,) = from_csv(f"{header}\nq,a\n").tasks
    assert (task.input, task.expected) == ("q", "a")


def test_unusual_columns_are_refused_until_they_are_mapped():
    text = "Export\nBody;Queue;Agent\nq;a;kim\n"
    with pytest.raises(BadInputError, match="'Body', 'Queue', 'Agent'"):
        from_csv(text)
    with pytest.raises(BadInputError, match="no column for the expected answer"):
        from_csv(text, input="body")
    with pytest.raises(BadInputError, match="no column 'Team'"):
        from_csv(text, input="body", expected="Team")
    with pytest.raises(BadInputError, match="not a field"):
        from_csv(text, body="input")
    dataset = from_csv(text, input="body", expected="queue")
    assert dataset.columns == {"input": "Body", "expected": "Queue"}
    assert (dataset.tasks[0].prompt, dataset.tasks[0].metadata) == ("q", {"Agent": "kim"})


def test_a_choice_between_two_likely_columns_is_not_silent():
    assert "expected=label" in from_csv("input,label,answer\nq,a,b\n").warnings[0]


def test_a_category_beside_a_rubric_is_not_the_answer():
    (task,) = from_csv("input,category,rubric\nq,tone,Is polite\n").tasks
    assert (task.answers, task.rubric, task.metadata) == ((), "Is polite", {"category": "tone"})


@pytest.mark.parametrize(
    "answers",
    [["a", "b"], '["a", "b"]', "['a', 'b']", {"text": ["a", "b"], "answer_start": [0, 1]}],
)
def test_answers_are_alternatives(answers):
    assert from_json({"question": "q", "answers": answers}).tasks[0].answers == ("a", "b")


def test_an_expected_list_is_one_structured_answer():
    assert from_json({"input": "q", "expected": ["é", 1]}).tasks[0].answers == ('["é", 1]',)


@pytest.mark.parametrize(
    "choices",
    [
        {"choices": ["x", "y", "z"]},
        {"choices": "x | y | z"},
        {"options": {"A": "x", "B": "y", "C": "z"}},
        {"options": ["A. x", "B. y", "C. z"]},
        {"A": "x", "B": "y", "C": "z", "D": None},
    ],
)
def test_choices_are_shown_lettered_once(choices):
    (task,) = from_json({"context": "c", "question": "q", "answer": "B. y", **choices}).tasks
    assert (task.prompt, task.expected) == ("c\n\nq\n\nA. x\nB. y\nC. z", "y")


def test_a_position_among_choices_is_never_guessed():
    def expected(*answers):
        records = [{"input": str(a), "choices": ["x", "y", "z"], "answer": a} for a in answers]
        return [task.expected for task in from_json(*records).tasks]

    assert expected(0, 2) == expected(1, 3) == ["x", "z"]
    with pytest.raises(BadInputError, match="from 0 or from 1"):
        expected(1, 2)
    with pytest.raises(BadInputError, match=r"item 2.*none of the choices"):
        expected("A", "w")


def test_ids_are_unique_and_derived_ones_ignore_position():
    ids = [task.id for task in from_csv("id,input,label\n7,a,x\n7,b,x\n7-2,c,x\n").tasks]
    assert ids == ["7", "7-3", "7-2"]
    first, copy, other = from_csv("input,label\na,x\nA,y\nb,x\n").tasks
    assert first.key == copy.key
    assert first.id != copy.id
    assert other.id == from_csv("input,label\nb,x\n").tasks[0].id


def test_the_key_keeps_tasks_of_different_meaning_apart():
    texts = ["-5", "5", "C++", "C", "3.14", "314", "x²", "x2"]
    assert len({Task(id="t", input=text).key for text in texts}) == len(texts)


def test_an_answer_that_is_nearly_always_right_is_exposed():
    dataset = from_csv("input,label\na,Yes\nb,yes\nc,yes\nd,no\n")
    assert dataset.constant_baseline == ("Yes", 0.75)
    assert "Always answering 'Yes' scores 75%." in dataset.warnings
    assert constant_baseline(answering(None)) is None


def test_only_shared_short_answers_are_labels():
    assert closed_labels(answering(*"baba")) == ["a", "b"]
    assert closed_labels(answering(*"aabbcdef")) is None
    assert closed_labels(answering(*"aaaa")) is None
    assert closed_labels(answering("[1]", "[1]", "[2]", "[2]")) is None


def test_the_command_prints_text_as_text(tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps([{"b": "[/x] :cat: \x1b[2J", "label": 1}]))
    arguments = ["show", str(path), "--column", "input=b"]
    assert "[/x] :cat:  [2J" in CliRunner().invoke(app, arguments).stdout
    (task,) = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["tasks"]
    assert (task["input"], task["expected"]) == ("[/x] :cat: \x1b[2J", "1")
