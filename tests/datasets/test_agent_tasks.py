"""Tasks with files, assertions and triggers."""

import json
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.datasets import load_dataset, read_dataset
from skillratchet.errors import BadInputError
from tests.harnesses.kit import zipped


def load(rows, files=None, name="tasks.json"):
    return load_dataset("a.zip", zipped({name: json.dumps(rows)} | (files or {})))


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"expectations": ["Is kind"]}, "expectation"),
        ({"assertions": ["Is kind"]}, "expectation"),
        ({"assertions": [{"type": "contains", "value": "Is kind"}]}, "contains"),
    ],
)
@pytest.mark.parametrize("wrapped", [True, False])
def test_evals_json_is_read_in_each_shape(fields, kind, wrapped):
    rows = [{"id": 1, "prompt": "Greet me.", "expected_output": "A greeting"} | fields]
    data = json.dumps({"skill_name": "a", "evals": rows} if wrapped else rows).encode()
    (task,) = load_dataset("evals.json", data).tasks
    assert [(one.type, one.value) for one in task.assertions] == [(kind, "Is kind")]


def test_an_evals_expected_output_is_for_a_judge_and_its_files_come_along(tmp_path):
    (tmp_path / "evals/files").mkdir(parents=True)
    (tmp_path / "evals/files/test.csv").write_text("a,b")
    row = {"prompt": "Plot it.", "expected_output": "A chart", "files": ["evals/files/test.csv"]}
    (tmp_path / "evals/evals.json").write_text(json.dumps({"evals": [row]}))
    for path in (tmp_path, tmp_path / "evals", tmp_path / "evals/evals.json"):
        dataset = read_dataset(path)
        (task,) = dataset.tasks
        assert (task.expected, task.rubric) == (None, "A chart")
        assert dataset.blobs[task.files["test.csv"]] == b"a,b"


def test_holdout_is_divided_into_val_and_test():
    splits = ["dev"] * 10 + ["holdout"] * 10 + ["regression"]
    rows = [{"prompt": f"q{n}", "assertions": ["a"], "split": s} for n, s in enumerate(splits)]
    sizes = Counter(task.split for task in load(rows, name="evals.json").tasks)
    assert sizes == {"train": 10, "val": 4, "test": 6, "regression": 1}


def test_a_trigger_set_saved_by_a_spreadsheet_is_read():
    tasks = load_dataset("a.csv", b"Query,Should Trigger\na,TRUE\nb,no\n").tasks
    assert [(task.should_trigger, task.only_triggers) for task in tasks] == [
        (True, True),
        (False, True),
    ]


def test_a_folder_of_inputs_never_brings_the_graders_files():
    row = {"input": "q", "files": "1", "assertions": [{"type": "script_check", "value": "1/c.py"}]}
    (task,) = load([row], {"1/c.py": "secret", "1/deep/data.csv": "a"}).tasks
    assert (list(task.files), list(task.hidden_files)) == (["deep/data.csv"], ["1/c.py"])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"files": ["gone.txt"]}, "'gone.txt' is not in the dataset"),
        ({"files": ["../../x"]}, "is not in the dataset"),
        ({"files": ["a/x", "b/x"]}, "two of its files are named 'x'"),
        ({"expected_file": "a/x"}, "damaged"),
        ({"should_trigger": "maybe"}, "true or false"),
        ({"assertions": [{"type": "equals", "value": "a"}]}, "not an assertion"),
        ({"assertions": [{"type": "regex", "value": "("}]}, "not a valid regex"),
        ({"assertions": [{"type": "json_schema", "value": {"type": 5}}]}, "not a valid schema"),
        ({"assertions": [{"type": "fact_coverage"}]}, "is empty"),
        ({"input": [{"role": "assistant", "content": "a"}]}, "must end with the user's"),
    ],
)
def test_a_bad_task_is_refused_with_its_row(fields, cause):
    with pytest.raises(BadInputError, match=f"item 1: .*{cause}"):
        load([{"input": "q", "expected": "a"} | fields], {"a/x": "1", "b/x": "2"})


WORDS = st.sampled_from(
    ["", ".", "..", "/", "a/x", "a", "type", "value", "role", "regex", "'", "\0"]
)
VALUES = st.recursive(
    WORDS | st.none() | st.booleans(),
    lambda v: st.lists(v) | st.dictionaries(WORDS, v),
    max_leaves=5,
)
FIELDS = st.sampled_from(
    ["input", "files", "assertions", "follow_ups", "expected_file", "packages"]
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.dictionaries(FIELDS, VALUES, max_size=2))
def test_any_row_is_read_or_refused(fields):
    with suppress(BadInputError):
        dataset = load([{"input": "q", "expected": "a"} | fields], {"a/x": "1"})
        assert set(dataset.tasks[0].files.values()) <= dataset.blobs.keys()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(["COPY", "RUN", "RUN mkdir", "ENV", "WORKDIR"]), st.lists(WORDS, max_size=3))
def test_any_dockerfile_line_is_followed_or_refused(instruction, words):
    files = {"instruction.md": "q", "tests/test.sh": "", "environment/a/x": "1"}
    files["environment/Dockerfile"] = f"WORKDIR /app\n{instruction} {' '.join(words)}"
    with suppress(BadInputError):
        (task,) = load_dataset("a.zip", zipped(files)).tasks
        assert all(folder[1:] and ".." not in folder.split("/") for folder in task.setup.folders)
