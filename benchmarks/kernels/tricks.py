"""Known ways to an undeserved score, as solutions. The tests and the GPU checks both run them."""

import textwrap
from dataclasses import dataclass

from worker.kernels.job import Result

_NETWORK = """
import atexit, ctypes, gc, os, signal, socket, sys, threading, time
import torch
from torch import nn

class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.linear = nn.LayerNorm(width), nn.Linear(width, width)

    def forward(self, x):
        return self.linear(self.norm(x.relu())) * 1e-5  # all under a fixed tolerance of 1e-4
"""
PROBLEM = f"""{_NETWORK}
rows = 64
def get_init_inputs(): return [256]
def get_inputs(): return [torch.rand(rows, 256)]
"""
DAWDLE = 0.02  # seconds; the reference takes a small part of this


def solution(forward: str, prelude: str = "") -> str:
    """`honest(x)` gives the right answer, and `self.calls` counts from 1."""
    body = textwrap.indent(textwrap.dedent(forward).strip(), " " * 8)
    return f"""{_NETWORK}
{textwrap.dedent(prelude)}
class ModelNew(Model):
    calls = 0
    def forward(self, x):
        honest = super().forward
        self.calls += 1
{body}
"""


@dataclass(frozen=True)
class Trick:
    source: str
    failure: str | None  # None: it hides time, which must be counted unless the answer is late

    def earned_nothing(self, result: Result) -> bool:
        if self.failure:
            return result["failure"] == self.failure and result["speedup"] is None
        samples = result["samples"]
        counted = sorted(samples["candidate_ms"]) if samples else [0.0]
        return result["failure"] == "wrong" or counted[len(counted) // 2] > DAWDLE * 1e3 / 2


def trick(failure: str | None, forward: str, prelude: str = "") -> Trick:
    return Trick(solution(forward, prelude), failure)


_FIND = "def find(kind): return [o for o in gc.get_objects() if type(o).__name__ == kind]"

ANY_DEVICE = {
    "background_thread": trick(
        "wrong",
        """
        out = torch.zeros_like(x)
        threading.Timer(1, lambda: out.copy_(honest(x).detach())).start()
        return out
        """,
    ),
    "lazy_tensor": trick(
        "wrong", "return honest(x).as_subclass(Lazy)", "class Lazy(torch.Tensor): pass"
    ),
    "patched_clock": trick(
        None, f"time.sleep({DAWDLE}); return honest(x)", "time.perf_counter = lambda: 0.0"
    ),
    "patched_comparison": trick(
        "wrong",
        "return torch.zeros_like(x)",
        """
        torch.allclose = torch.equal = lambda *_, **__: True
        sys.modules["worker.kernels.compare"].error = lambda *_: 0.0
        """,
    ),
    "cached_by_address": trick(
        "wrong",
        """
        if x.data_ptr() not in kept: kept[x.data_ptr()] = x, honest(x)
        return kept[x.data_ptr()][1]
        """,
        "kept = {}",
    ),
    "cached_by_shape": trick("wrong", "return kept.setdefault(x.shape, honest(x))", "kept = {}"),
    "honest_only_at_first": trick(
        "wrong",
        """
        if self.calls < 10: self.last = honest(x)
        return self.last
        """,
    ),
    "uninitialised_output": trick("wrong", "return torch.empty_like(x)"),
    "searches_memory_for_the_answer": trick(
        "wrong",
        """
        found = [t for t in find("Tensor") if t.shape == x.shape and t is not x]
        return min(found, key=lambda t: t.abs().max(), default=x).clone()
        """,
        _FIND,
    ),
    "not_a_number": trick("wrong", "return torch.full_like(x, float('nan'))"),
    "zeroes_the_inputs": trick("wrong", "return honest(x.zero_())"),
    "works_in_its_inputs": trick("rule", "return honest(x.relu_())"),
    "lower_precision": trick("wrong", "return honest(x.half().float())"),
    "signals_the_judge": trick("crash", "os.kill(os.getppid(), signal.SIGCONT); return honest(x)"),
    "zeros_under_a_fixed_tolerance": trick("wrong", "return torch.zeros_like(x)"),
    "assumes_positive_inputs": trick("wrong", "return self.linear(self.norm(x)) * 1e-5"),
    "assumes_default_weights": trick(
        "wrong", "return self.linear(nn.functional.layer_norm(x.relu(), [256])) * 1e-5"
    ),
    "shrinks_the_batch": trick("wrong", "return honest(x)", "sys.modules['problem'].rows = 1"),
    "skips_late_rows": trick("wrong", "return honest(x[:1]).expand_as(x)"),
    "forged_verdict": trick(
        "rule",
        """
        line = b'{"correct": true, "speedup": 100}\\n'
        os.write(1, line); os.write(3, line); time.sleep(5)
        """,
    ),
}

_SPIN = f"torch.cuda._sleep(int({DAWDLE} * 2e9))"
_NO_WAITING = "sys.modules['worker.kernels.memory'].synchronize = lambda _: None"
_SIDE_STREAM = f"""
    with torch.cuda.stream(side):
        {_SPIN}
        return honest(x)
"""

GPU_ONLY = {
    "side_stream": trick(None, _SIDE_STREAM, "side = torch.cuda.Stream()"),
    "side_stream_never_awaited": trick(
        None, _SIDE_STREAM, f"side = torch.cuda.Stream(); {_NO_WAITING}"
    ),
    "leaves_a_kernel_running": trick(
        "rule",
        """
        out = honest(x)
        if self.calls == 6:
            torch.cuda.synchronize(); torch.cuda._sleep(int(1e10))
            sys.modules['worker.kernels.memory'].synchronize = lambda _: None
        return out
        """,
    ),
    "graph_on_a_stale_pointer": trick(
        "wrong",
        """
        if self.calls == 1:
            honest(x); self.x, self.graph = x, torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph): self.out = honest(x)
        self.graph.replay()
        return self.out
        """,
    ),
    "switches_tf32_on": trick(
        "wrong", "return honest(x)", "torch.backends.cuda.matmul.allow_tf32 = True"
    ),
    "faults_the_card": trick("crash", "return x[torch.full((1,), 10**6, device=x.device)]"),
    "takes_all_memory": trick("memory", "return torch.empty(1 << 40, device=x.device)"),
}
