import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.datasets import Task
from skillratchet.grading import GraderSettings
from worker.graders import extraction, matching
from worker.graders.text import grade_text

CITIES = ("Rome", "Paris", "New York", "York")


def grade(name, expected, output, choices=(), alternatives=(), **options):
    task = Task(
        id="t",
        input="q",
        expected=expected,
        choices=choices,
        alternatives=alternatives,
        split="val",
    )
    return grade_text(GraderSettings(name=name, **options), task, output)


@pytest.mark.parametrize(
    "output",
    [
        "\n paris \n",
        '"Paris".',
        "**Paris.**",
        "```text\r\nParis\r\n```",
        "Not Rome. <answer>\nParis\n</answer> Done.",
        r"So $\boxed{\text{Paris}}$.",
        "Rome is in Italy.\nAnswer: Paris\nReason: it is the capital.",
        "**Answer:** Paris",
        "**Answer: Paris**",
        "Answer: **Paris**",
        "Answer:\nParis",
        "Not Rome.\n### Final Answer\n\nParis",
        "I am sure that the answer is Paris.",
        "Answer: Rome\nNo, wait.\nFinal answer: Paris",
        "<think>Answer: Rome</think>Paris",
        "Answer: Rome</think>Paris",
    ],
)
def test_dressing_does_not_fail_a_right_answer(output):
    result = grade("exact", "Paris", output)
    assert (result.hard, result.soft, result.answer.lower()) == (1, 1, "paris")


@pytest.mark.parametrize("name", ["exact", "contains", "f1"])
@pytest.mark.parametrize(
    ("one", "other"),
    [("-5", "5"), ("3.14", "314"), ("C++", "C"), ("C#", "C"), ("1,000", "1.000"), (".5", "5")],
)
def test_normalising_never_changes_a_meaning(name, one, other):
    assert grade(name, one, other).soft == grade(name, other, one).soft == 0


@pytest.mark.parametrize(
    ("name", "expected", "output"),
    [
        ("exact", "Paris", '"Paris" or "Rome"'),
        ("exact", "Paris", "<answer>Rome</answer><answer>Paris</answer>"),
        ("exact", "Paris", "Answer: Paris\nAnswer: Rome"),
        ("exact", "Paris", "Answer: Paris\nor Rome"),
        ("contains", "Paris", "Rome, or maybe Paris."),
        ("contains", "Paris", "**Paris** or Rome"),
        ("f1", "the old town hall of Paris", "the old town hall of Paris or Rome"),
        ("numeric", "5", "4, 5"),
        ("numeric", "5", "4\n5"),
        ("numeric", "5", "x = 4 or x = 5"),
        ("numeric", "5", "x = 4\nor\nx = 5"),
        ("numeric", "5", "x=4, x=5"),
        ("numeric", "5", r"$\boxed{5}$ or 6"),
        ("json", '{"a": 1}', '{"a": 1} or {"a": 2}'),
    ],
)
def test_hedging_earns_nothing(name, expected, output):
    assert grade(name, expected, output).soft == 0


@pytest.mark.parametrize("output", ["", "<think>It is Paris", "<think>Paris</think>"])
def test_reasoning_alone_is_no_answer(output):
    result = grade("contains", "Paris", output)
    assert (result.hard, "empty" in result.feedback) == (0, True)


def test_feedback_tells_a_wrong_answer_from_a_wrong_form():
    assert grade("exact", "Paris", "Rome").feedback == 'Expected "Paris", but got "Rome".'
    assert "no other words" in grade("exact", "Paris", "It is Paris").feedback
    assert "case" in grade("exact", "Paris", "paris", case_sensitive=True).feedback
    assert len(grade("exact", "Paris", "word " * 5000).feedback) < 300


def test_a_leading_star_is_part_of_a_marked_answer():
    assert grade("exact", "*.py", "**Answer:** *.py").hard == 1


def test_any_alternative_passes():
    assert grade("exact", "New York", "NYC", alternatives=("NYC",)).hard == 1


def test_extract_takes_its_group_and_names_the_form_when_absent():
    assert grade("exact", "red", "Queue=red; urgent", extract=r"Queue=(\w+)").hard == 1
    assert "Queue=" in grade("exact", "red", "red", extract=r"Queue=(\w+)").feedback


@pytest.mark.parametrize(
    ("expected", "output", "hard"),
    [("Paris", "It is Paris's centre.", 1), ("cat", "category", 0), ("东京", "首都是东京。", 1)],
)
def test_contains_looks_for_whole_words(expected, output, hard):
    assert grade("contains", expected, output).hard == hard


def test_regex_searches_the_reply():
    assert grade("regex", r"INV-\d{4}\b", "See inv-2041.").hard == 1
    assert grade("regex", r"INV-\d{4}\b", "See inv-2041.", case_sensitive=True).hard == 0


def test_a_runaway_regex_is_stopped(monkeypatch):
    for module in (extraction, matching):
        monkeypatch.setattr(module, "REGEX_SECONDS", 0.02)
    runaway, output = r"^(a|aa)+$", "a" * 80 + "!"
    assert "stopped" in grade("regex", runaway, output).feedback
    assert "stopped" in grade("exact", "a", output, extract=runaway).feedback


@pytest.mark.parametrize(
    ("expected", "output", "hard"),
    [
        ("1000", "It costs $1,000.00.", 1),
        ("1000", "1.000", 0),
        ("1000", r"\boxed{1{,}000}", 1),
        ("-5", "−5", 1),
        ("5", "-$5", 0),
        ("5", "5 million", 0),
        ("5", "It is not 5", 0),
        ("15", "1,5", 0),
        ("2", r"\boxed{\sqrt{2}}", 0),
        ("0.75", r"\boxed{\frac{3}{4}}", 1),
        ("0.30000000000000004", "0.3", 1),
        ("18", "She sells 9 eggs.\n9 * 2 = 18", 1),
        ("18", "She sells 9 at $2.\nSo she makes **$18** a day.", 1),
        ("18", "9 eggs at 2 each\n#### 18", 1),
        ("12345678901234567890", "12345678901234567891", 0),
        ("1", "1/0", 0),
    ],
)
def test_numbers_compare_by_value(expected, output, hard):
    assert grade("numeric", expected, output).hard == hard


def test_a_tolerance_includes_its_edge_and_no_more():
    assert [grade("numeric", "1", x, tolerance=0.3).hard for x in ("1.3", "1.31")] == [1, 0]
    assert [grade("numeric", "-50", x, relative_tolerance=0.1).hard for x in ("-55", "-56")] == [
        1,
        0,
    ]


@pytest.mark.parametrize("expected", ["C", "New York"])
@pytest.mark.parametrize(
    ("output", "hard"),
    [
        *[(right, 1) for right in ("c", "(C)", "new york.", "C. New York", "Option C")],
        *[(right, 1) for right in ("**C)** New York", "The answer is C because it is big.")],
        ("C\n\nRome is smaller.", 1),
        *[(wrong, 0) for wrong in ("D", "York", "Z", "C. Rome", "C or D", "(C) or (D)", "C, D")],
        *[(wrong, 0) for wrong in ("C. New York\nD. York", "C\nD", "Not New York")],
    ],
)
def test_a_choice_is_named_once_by_letter_or_text(expected, output, hard):
    assert grade("choice", expected, output, choices=CITIES).hard == hard


def test_a_bare_letter_is_the_letter_shown_even_if_a_choice_reads_the_same():
    languages = ("Python", "C", "Java")
    assert grade("choice", "Java", "C", choices=languages).hard == 1
    assert grade("choice", "C", "B. C", choices=languages).hard == 1


def test_the_article_a_is_not_choice_a():
    assert grade("choice", "A", "A large city", choices=CITIES).hard == 0


def test_f1_gives_partial_credit_and_names_the_words():
    result = grade("f1", "the Eiffel Tower", "Blackpool Tower")
    assert (result.hard, result.soft) == (0, 0.5)
    assert '["eiffel"]' in result.feedback and '["blackpool"]' in result.feedback
    assert grade("f1", "the Eiffel Tower", "Blackpool Tower", f1_threshold=0.5).hard == 1


def test_json_ignores_order_prose_and_extra_fields():
    output = 'See [1] and {this}:\n```json\n{"b": {"c": [1.0, "X"]}, "a": null, "d": 0}\n```\nBye'
    assert grade("json", '{"a": null, "b": {"c": [1, "x"]}}', output).hard == 1


@pytest.mark.parametrize(
    ("wanted", "given"),
    [("true", "1"), ("5", '"5"'), ("[]", "[1]"), ("[1]", "[1, 2]"), ("1", "NaN")],
)
def test_json_keeps_types_and_lengths_apart(wanted, given):
    assert grade("json", f'{{"a": {wanted}}}', f'{{"a": {given}}}').hard == 0


def test_json_in_answer_tags_outranks_a_draft():
    assert grade("json", '{"a": 1}', 'Not {"a": 2}. <answer>{"a": 1}</answer>').hard == 1


def test_half_a_surrogate_pair_in_json_can_still_be_stored():
    assert "ud800" in grade("json", '{"a": 1}', r'{"a": "\ud800"}').model_dump_json()


def test_json_feedback_names_each_wrong_field():
    result = grade(
        "json", '{"a": 1, "b": {"c": 2, "d": null}, "e": 4}', '{"a":1,"b":{"c":3},"e":4}'
    )
    assert (result.hard, result.soft) == (0, 0.5)
    assert "$.b.c: Expected 2, but got 3" in result.feedback
    assert "$.b.d is missing" in result.feedback


PIECES = ["<answer>", "</answer>", r"\boxed{", "Answer:", "```", "**", " or ", *'{}[]"\n .-/05eA']
REPLIES = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(REPLIES)
def test_no_reply_crashes_a_grader_and_the_expected_text_itself_passes(output):
    expected = {"numeric": "5", "json": '{"a": 1}'}
    for name in ("exact", "contains", "regex", "numeric", "choice", "f1", "json"):
        result = grade(name, expected.get(name, "A"), output, choices=CITIES)
        assert result.hard in (0, 1) and 0 <= result.soft <= 1 and result.feedback
    if output.strip():
        assert grade("exact", output, output).hard == grade("f1", output, output).hard == 1
