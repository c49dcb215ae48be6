import pytest
from pydantic import ValidationError

from skillratchet.datasets import Task
from skillratchet.errors import BadInputError
from skillratchet.grading import GraderSettings, check_gradable, choose_grader

SENTENCE = "Apologise for the delay and offer to send a new parcel free of charge"


def tasks(*answers, **fields):
    return [
        Task(id=f"t{index}", input="q", expected=answer, split="train", **fields)
        for index, answer in enumerate(answers)
    ]


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (tasks("1", "2", choices=("1", "2")), "choice"),
        (tasks("0", "-0.5", "$1,200", "12%"), "numeric"),
        (tasks("120", "007"), "exact"),
        (tasks("1.2.3", "4"), "exact"),
        (tasks("nan", "inf"), "exact"),
        (tasks('{"a": 1}', "[2]"), "json"),
        (tasks("Paris", None), "exact"),
        (tasks(*[SENTENCE] * 3, "Refund"), "exact"),
        (tasks(SENTENCE, "Refund"), "rubric"),
        (tasks("Paris", rubric="Is polite"), "rubric"),
        (tasks(None), "rubric"),
        (tasks(None, should_trigger=False), "trigger"),
        (tasks(None, should_trigger=True) + tasks("Paris"), "exact"),
        (tasks(None, expected_file="a.xlsx"), "workbook"),
        (tasks("Paris", assertions=[{"type": "regex", "value": "P"}]), "assertions"),
    ],
)
def test_the_grader_suits_the_data(data, name):
    assert choose_grader(data) == GraderSettings(name=name)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("exact", tasks("a", None), "no expected answer"),
        ("numeric", tasks("1", "many"), "not a number"),
        ("regex", tasks("a+", "(a"), "not a valid regex"),
        ("json", tasks("{}", "{'a': 1}"), "not valid JSON"),
        ("json", tasks("{}", "5"), "not a JSON object"),
        ("choice", tasks("B", "C", choices=("x", "y")), "neither one of its choices"),
    ],
)
def test_an_unsuitable_answer_is_refused_with_its_task(name, data, cause):
    check_gradable(GraderSettings(name=name), data[:1])
    with pytest.raises(BadInputError, match=f"task t1: .*{cause}"):
        check_gradable(GraderSettings(name=name), data)


def test_a_bare_name_stands_for_the_defaults():
    assert GraderSettings.model_validate("f1") == GraderSettings(name="f1")


@pytest.mark.parametrize(
    "options",
    [{"name": "fuzzy"}, {"tolerence": 1}, {"tolerance": -1}, {"extract": "("}, {"extract": "a"}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(ValidationError):
        GraderSettings.model_validate({"name": "exact"} | options)
