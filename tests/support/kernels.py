"""Tiny kernel problems with solutions, and an evaluator that needs no torch."""

import random
import re

from skillratchet.equipment import Card, Equipment
from skillratchet.skills.packing import PackedFile, write_zip
from worker.engine import kernel_trials
from worker.kernels.job import untimed_result

TIP = "Fuse the whole forward pass into one C++ loop."
SKILL = "---\nname: kernels\ndescription: Writes kernels.\n---\n\nWrite a faster ModelNew.\n"

# Both sides dawdle, so that the same solution wins on any machine, and its interval is soon tight.
_PROBLEM = """import time
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        time.sleep(0.025)
        return x * {factor}

def get_init_inputs():
    return []

def get_inputs():
    return [torch.randn(64)]
"""
_CPP = '''import ctypes, time
import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """extern "C" void f(float* x, float* y, int k) {{
  for (int i = 0; i < 64; i++) y[i] = x[i] * k;
}}"""
library = ctypes.CDLL(load_inline("f", SOURCE, is_python_module=False, no_implicit_headers=True))

class ModelNew(torch.nn.Module):
    def forward(self, x):
        time.sleep(0.004)
        y = torch.empty_like(x)
        library.f(ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(y.data_ptr()), {factor})
        return y
'''


def problem(factor=2):
    return _PROBLEM.format(factor=factor)


def fused(factor=2):
    return _CPP.format(factor=factor)


def copied(factor=2):
    return problem(factor).replace("class Model", "class ModelNew")


def factor_in(text):
    return int(re.search(r"return x \* (\d+)", text)[1])


def fenced(code):
    return f"Here it is.\n```python\n{code}```\n"


def files(*solutions, source=None):
    named = [("solutions", (f"s{n}.py", text)) for n, text in enumerate(solutions)]
    return [("problem", ("scale.py", source or problem())), *named]


def submit(lab, *solutions, source=None, **policy):
    sent = files(*solutions, source=source)
    return lab.post("/kernels", files=sent, data={"device": "cpu"} | policy)


def dataset(**sizes):
    """A zip with a folder of problems for each split."""
    splits = [split for split, size in sizes.items() for _ in range(size)]
    named = {f"{split}/p{n}.py": problem(n + 2) for n, split in enumerate(splits)}
    return write_zip({path: PackedFile(text.encode()) for path, text in named.items()})


def start(lab, sizes, skill=SKILL, kernel=None, **settings):
    inputs = {
        "skill": lab.upload_skill(skill)["id"],
        "dataset": lab.upload_dataset(
            dataset(**{"val": 1, "train": 1, "test": 1} | sizes), "problems.zip"
        )["id"],
    }
    harness = {"kernel": {"device": "cpu"} | (kernel or {})}
    return lab.start(**inputs, **{"harness": harness, "repeats": 1} | settings)


def claiming(speedup):
    """A solution for `Pretender`. With a speedup of 0 it is wrong."""
    return f"class ModelNew: ...  # speedup {speedup}\n"


class Pretender:
    """An evaluator that believes `claiming`, give or take 3%, on a host that has what it needs."""

    def __init__(self, monkeypatch):
        self.built, self.measured, self._random = [], [], random.Random(0)
        self.equipment = host("cpu")
        monkeypatch.setattr(kernel_trials, "evaluator_in", lambda _: self)
        monkeypatch.setattr(kernel_trials, "own_equipment", lambda: self.equipment)

    def build(self, job):
        self.built.append(job)
        broken = "speedup" not in job.solution
        return {"failure": "build" if broken else None, "reason": job.solution, "arch": job.arch}

    def measure(self, job, build):
        self.measured.append(job)
        speedup = float(job.solution.split("speedup")[1]) * self._random.uniform(0.97, 1.03)
        if not speedup:
            return untimed_result(job, "wrong", "the output is off")
        return untimed_result(job) | {
            "correct": True,
            "speedup": speedup,
            "interval": [speedup / 1.04, speedup * 1.04],
            "device": "Pretend card",
            "samples": {"reference_ms": [speedup] * 8, "candidate_ms": [1] * 8, "overhead_ms": 0.1},
        }


def host(*devices, toolchain="torch 2", arch="8.0"):
    cards = [Card(device=d, name=d, arch=arch if d == "cuda" else "") for d in devices]
    return Equipment(toolchain=toolchain, builds_for=devices, builds_at_once=2, cards=cards)
