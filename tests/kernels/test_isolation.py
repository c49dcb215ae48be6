import ast
import fcntl
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.kernels.tricks import PROBLEM, solution
from worker.kernels.errors import BadJobError
from worker.kernels.job import Job


@pytest.mark.parametrize(
    ("forward", "failure", "cause"),
    [
        ("ctypes.string_at(0)", "crash", "Segmentation fault"),
        ("print('last words', flush=True); os._exit(3)", "crash", "status 3)\nlast words"),
        ("return 1 / 0", "crash", "ZeroDivisionError"),
        ("return torch.ones(1 << 44)", "memory", "allocate"),
        ("return honest(x), x", "wrong", "tuple"),
        ("return honest(x).double()", "wrong", "dtype"),
        ("os.write(3, b'not json\\n'); time.sleep(9)", "rule", "channel"),
    ],
)
def test_a_failure_costs_one_candidate_and_names_its_cause(evaluate, forward, failure, cause):
    result = evaluate(solution(forward))
    assert (result["correct"], result["failure"], result["speedup"]) == (False, failure, None)
    assert cause in result["reason"]


def test_a_hang_is_a_failure(evaluate):
    assert evaluate(solution("time.sleep(99)"), timeout=0.3)["failure"] == "timeout"


def test_a_hang_does_not_hold_the_device_for_the_whole_time_limit(evaluate):
    assert "for one call" in evaluate(solution("time.sleep(99)"))["reason"]


def test_a_process_that_tries_to_detach_does_not_outlive_its_candidate(evaluate):
    forward = """
        import subprocess
        raise SystemError(subprocess.Popen(["sleep", "99"], start_new_session=True).pid)
    """
    pid = evaluate(solution(forward))["reason"].rsplit(": ", 1)[1]
    assert pid.isdigit()
    assert not Path(f"/proc/{pid}").exists()


@pytest.mark.parametrize("mode", ["r", "a"])
def test_the_hosts_files_are_out_of_reach(evaluate, tmp_path, mode):
    secret = tmp_path / "archive"
    secret.write_text("keys")
    assert "PermissionError" in evaluate(solution(f"open({str(secret)!r}, {mode!r})"))["reason"]


def test_neither_a_build_nor_a_problem_can_write_outside(evaluate, tmp_path):
    escape = f"open({str(tmp_path / 'escaped')!r}, 'w')"
    assert "PermissionError" in evaluate(solution("pass", escape))["reason"]
    with pytest.raises(BadJobError, match="PermissionError"):
        evaluate(solution("pass"), f"{PROBLEM}\n{escape}")
    assert not list(tmp_path.iterdir())


def test_there_is_no_network(evaluate):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = evaluate(solution(f"socket.socket().connect({server.getsockname()})"))
    assert "PermissionError" in result["reason"]


def test_the_judges_memory_is_out_of_reach(evaluate):
    result = evaluate(solution("open(f'/proc/{os.getppid()}/mem', 'rb')"))
    assert "PermissionError" in result["reason"]


def test_two_measurements_never_share_the_device(evaluator):
    forward = "start = time.time(); time.sleep(0.3); raise SystemError(start, time.time())"
    job = Job(PROBLEM, solution(forward))
    build = evaluator.build(job)
    with ThreadPoolExecutor() as pool:
        reasons = list(pool.map(lambda _: evaluator.measure(job, build)["reason"], range(2)))
    first, second = sorted(ast.literal_eval(reason.rsplit(": ", 1)[1]) for reason in reasons)
    assert first[1] <= second[0]


def test_a_build_does_not_wait_for_the_device(evaluator):
    lock = Path(tempfile.gettempdir()) / "kernel-card-cpu.lock"
    with lock.open("a") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert evaluator.build(Job(PROBLEM, solution("return -x")))["failure"] is None
