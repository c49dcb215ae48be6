import json
import os
import subprocess
import sys

import pytest

from benchmarks.kernels import common, tricks
from worker.kernels import cards
from worker.kernels.__main__ import main
from worker.kernels.cache import BuildCache
from worker.kernels.errors import BadJobError, HostError
from worker.kernels.job import Job


def python(code):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=common.ROOT, capture_output=True, text=True, check=True
    )
    return done.stdout


def test_the_callers_side_imports_only_the_standard_library():
    imported = python(
        "import sys; before = set(sys.modules); import worker.kernels.__main__\n"
        "print({m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert imported == "{'worker'}\n"


@pytest.mark.usefixtures("evaluator")
def test_the_command_reads_files_as_saved_and_keeps_secrets(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PROVIDER_KEY", "hunter2")
    sources = {
        "problem.py": tricks.PROBLEM,
        "right.py": tricks.solution("return honest(x)  # naïve"),
        "nosy.py": tricks.solution("raise KeyError(open('/proc/self/environ').read())"),
    }
    for name, source in sources.items():
        (tmp_path / name).write_text(source, encoding="utf-8-sig", newline="\r\n")
    monkeypatch.chdir(tmp_path)
    assert main([*sources, "--device", "cpu", "--json", "--cache", "cache"]) == 0
    right, nosy = json.loads(capsys.readouterr().out)["results"]
    assert (right["solution"], right["correct"], right["reason"]) == ("right.py", True, None)
    assert right["speedup"] > 0 and len(right["interval"]) == 2 and right["device"]
    assert "PATH=" in nosy["reason"] and "hunter2" not in nosy["reason"]


def test_a_missing_file_is_bad_input(capsys):
    assert main(["missing.py", "also.py"]) == 2
    assert "missing.py" in capsys.readouterr().err


@pytest.mark.parametrize("setting", [{"device": "tpu"}, {"timeout": 0}, {"arch": "9.0; ls"}])
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(BadJobError, match=next(iter(setting))):
        Job("", "", **setting)


def test_a_host_without_a_card_says_so(monkeypatch):
    monkeypatch.setattr(cards, "gpus", list)
    with pytest.raises(HostError, match="no GPU"):
        cards.candidates("cuda", "9.0a")


def test_without_a_sandbox_nothing_runs():
    reason = python(
        "from worker.kernels import child; from worker.sandbox import landlock; import os\n"
        "landlock.abi = lambda: 0\n"
        "with child.Child(object, 9, cores=os.sched_getaffinity(0)) as sandboxed:\n"
        "    try: sandboxed.await_start()\n"
        "    except child.HostError as error: print(error)"
    )
    assert "no sandbox works here: this kernel has no Landlock" in reason


def test_a_lost_fork_server_is_replaced(evaluator, evaluate):
    evaluate("")
    process, _ = evaluator._servers["cpu"]._running
    process.kill()
    process.wait()
    assert evaluate(tricks.solution("return x"))["failure"] == "wrong"


def test_the_cache_drops_its_least_recent_build_and_ignores_a_damaged_one(tmp_path):
    cache = BuildCache(tmp_path, max_bytes=250)
    for age, key in enumerate("ab"):
        cache.put(key, {"reason": "x" * 100})
        os.utime(tmp_path / f"{key}.json", (age, age))
    cache.get("a")
    cache.put("c", {"reason": "x" * 100})
    (tmp_path / "c.json").write_text("{")
    assert [cache.get(key) is not None for key in "abc"] == [True, False, False]
