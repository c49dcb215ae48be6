import pytest

from benchmarks.kernels import common
from worker.kernels.errors import BadJobError


def problem(forward, inputs="torch.rand(16, 8)", layer="nn.Identity()"):
    return f"""
import torch
from torch import nn
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = {layer}
    def forward(self, x, *rest):
        return {forward}
def get_init_inputs(): return []
def get_inputs(): return [{inputs}]
"""


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (problem("x - x"), "zeros pass"),
        (problem("torch.ones_like(x)"), "a constant passes"),
        (problem("torch.arange(9.0)"), "other inputs passes"),
        (problem("x / 0 * 0"), "not finite"),
        (problem("x @ x"), "reference fails"),
        ("import torch", "does not define Model"),
        ("def broken(:", "SyntaxError"),
    ],
)
def test_an_unusable_problem_is_refused_not_scored(evaluate, source, cause):
    with pytest.raises(BadJobError, match=cause):
        evaluate(common.unchanged(problem("x")), source)


def test_a_problem_deaf_to_its_own_inputs_is_timed_on_louder_ones(evaluate):
    deaf = problem("torch.arange(8.0) + x * 1e-7")
    constant = problem("torch.arange(8.0).repeat(16, 1)")
    result = evaluate(common.unchanged(constant), deaf)
    assert result["failure"] == "wrong"
    assert "timed on the problem's inputs scaled" in result["warnings"][0]


def test_a_problem_that_forgets_its_early_steps_is_flagged(evaluate):
    result = evaluate(common.unchanged(problem("x[0]")), problem("x[-1]"))
    assert result["warnings"] == ["the answer ignores the first quarter of the first input"]


@pytest.mark.parametrize(
    ("source", "settings"),
    [
        (problem("x.log()"), {}),
        (problem("self.layer(x)", layer="nn.Dropout()"), {}),
        (problem("x.relu_()"), {}),
        (problem("x.argmax(1)"), {}),
        (problem("x.t() * rest[0]", "torch.rand(4, 6), 2.5"), {}),
        (
            problem(
                "nn.functional.cross_entropy(x, rest[0])",
                "torch.rand(16, 8), torch.randint(8, [16])",
            ),
            {},
        ),
        (problem("self.layer(x)", layer="nn.Linear(8, 8)"), {"precision": "bf16"}),
    ],
    ids=["positive", "dropout", "in_place", "integers", "transposed", "labels", "bf16"],
)
def test_the_reference_is_not_rejected_as_its_own_solution(evaluate, source, settings):

    result = evaluate(common.unchanged(source), source, **settings)
    assert result["correct"], result["reason"]


@pytest.mark.parametrize(("mode", "correct"), [("train", False), ("eval", True)])
def test_the_model_mode_is_the_declared_one(evaluate, mode, correct):
    dropout = problem("self.layer(x)", layer="nn.Dropout()")
    assert evaluate(common.unchanged(problem("x")), dropout, mode=mode)["correct"] is correct
