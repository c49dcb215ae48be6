"""From a dataset of problems to a rollout's score."""

import csv
import io
import json

import pytest

from skillratchet.datasets import load_dataset, read_dataset
from skillratchet.errors import BadInputError
from skillratchet.grading import choose_grader
from skillratchet.paths import EXAMPLES
from skillratchet.skills.packing import PackedFile, write_zip
from tests.support import kernels
from tests.support.kernels import claiming, fenced, problem
from worker.harnesses.kernel import solution_in


def zipped(**files):
    return write_zip({f"{name}.py": PackedFile(data) for name, data in files.items()})


def test_problems_read_alike_from_files_and_tables():
    sources, table = [problem(2), problem(3)], io.StringIO()
    csv.writer(table).writerows([["problem"], *([source] for source in sources)])
    windows = sources[0].replace("\n", "\r\n").encode("utf-8-sig")
    uploads = {
        "p.zip": zipped(a=windows, b=sources[1].encode(), s=kernels.copied().encode(), u=b"x = 1"),
        "p.csv": table.getvalue().encode(),
        "p.jsonl": "\n".join(json.dumps({"code": s, "level": 1}) for s in sources).encode(),
    }
    for name, data in uploads.items():
        tasks = load_dataset(name, data).tasks
        assert [task.input for task in tasks] == [source.strip() for source in sources], name
        assert choose_grader(tasks).name == "kernel"


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (problem() + "def (", "not valid Python"),
        (problem().replace("_init", ""), "get_init_inputs"),
    ],
)
def test_a_broken_problem_is_named_and_not_skipped(broken, cause):
    with pytest.raises(BadInputError, match=rf"b\.py .*{cause}"):
        load_dataset("p.zip", zipped(a=problem().encode(), b=broken.encode()))
    with pytest.raises(BadInputError, match=f"2: .*{cause}"):
        load_dataset("p.json", json.dumps([{"code": problem()}, {"code": broken}]).encode())


@pytest.mark.parametrize("size", ["cpu", "gpu"])
def test_the_example_can_be_optimized_on(size):
    tasks = read_dataset(EXAMPLES / "kernels/problems" / size).tasks
    assert {task.split for task in tasks} == {"train", "val", "test"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kernel": {"backend": "triton"}}, "no speedup"),
        ({"kernel": {"backend": "cuda"}}, "no speedup"),
        ({"metric": "hard"}, "scored by their speedup"),
        ({"harness": "chat"}, "only together"),
        ({"kind": "optimize", "method": "harnessopt"}, "harness"),
    ],
)
def test_a_run_that_could_score_no_speedup_is_refused(lab, settings, cause):
    with pytest.raises(AssertionError, match=f"^4.*{cause}"):
        kernels.start(lab, {"val": 1}, **{"kind": "evaluate"} | settings)


def test_the_solution_is_the_last_block_that_defines_it():
    draft, final = claiming(1), claiming(2)
    reply = f"<think>{fenced(claiming(3))}</think>{fenced(draft)}{fenced(final)}```sh\nrun\n```"
    assert solution_in(reply) == final
    assert solution_in(final) == final.strip()


@pytest.mark.parametrize(
    "reply",
    [
        "import triton\n" + claiming(9),
        "# __global__\n" + claiming(9),
        "I cannot.",
        {"content": claiming(9), "finish_reason": "length"},
    ],
)
def test_a_reply_that_cannot_be_timed_scores_zero_at_the_runs_level(lab, models, pretender, reply):
    models.respond = lambda call: reply if kernels.factor_in(call.last) == 2 else claiming(3)
    run = lab.finish(kernels.start(lab, {"val": 2}, kind="evaluate"))
    [row] = run["kernels"]
    assert (row["evidence"], row["n"], row["fast_p"]["2"]) == ("cpu_timed", 2, 0.5)
    assert (
        row["geometric_mean"] == pytest.approx(2 * run["score"]["mean"]) == pytest.approx(3, 0.04)
    )
    assert run["score"]["interval"][0] == 0


def test_turns_get_feedback_and_the_fastest_is_measured_again(lab, models, pretender):
    replies = ["class ModelNew: flaot", claiming(3), claiming(2), claiming(0)]
    models.respond = lambda call: replies[len(call.body["messages"]) // 2 - 1]
    run = lab.finish(kernels.start(lab, {"val": 1}, kernel={"turns": 4}, kind="evaluate"))
    _, after_error, after_timing, _ = models.answered  # replays paid for nothing
    assert "flaot" in after_error.last and "ms, on Pretend card" in after_timing.last
    assert [job.solution.split()[-1] for job in pretender.measured] == ["3", "2", "0", "3"]
    assert run["score"]["mean"] == pytest.approx(3, rel=0.04)
