"""Seconds and peak memory for datasets and skills of growing size, and for starting up.

    python -m benchmarks.inputs [--rows 1000 10000 100000] [--parts start datasets skills]

Each figure is one run in a new process, so it includes the imports. That of an upload is the web
process's, and is read from /proc, which takes Linux.
"""

import argparse
import csv
import io
import json
import random
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter

import openpyxl
import yaml

from skillratchet.skills import Skill, SkillFile, to_zip
from tests.support import servers
from tests.support.api import wait_until
from tests.support.service import COMMAND, Machine, worker_of

WORDS = re.findall(
    r"\w+",
    "the card was charged twice for my café order and I would like a refund of this payment "
    "please check why our transfer to the new account has not arrived since last week",
)
SKILLS = {"small": (5, 0.05), "medium": (200, 5), "large": (1990, 48)}  # files, megabytes
# A child starts out with its parent's peak, so a small process in between does the measuring.
_MEASURE = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(time.perf_counter() - began, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def sentence(chance):
    return " ".join(chance.choices(WORDS, k=14))


def as_csv(records):
    writer = csv.DictWriter(text := io.StringIO(), list(records[0]))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode()


def as_workbook(records):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [list(records[0]), *(list(record.values()) for record in records)]:
        sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


FORMATS = {
    "csv": as_csv,
    "xlsx": as_workbook,
    "json": lambda records: json.dumps(records, indent=2).encode(),
    "jsonl": lambda records: "\n".join(map(json.dumps, records)).encode(),
    "yaml": lambda records: yaml.dump(records, Dumper=yaml.CSafeDumper).encode(),
}


def records_of(rows):
    chance = random.Random(rows)
    return [
        {"id": f"t{n}", "input": f"{n}: {sentence(chance)}", "expected": f"queue_{n % 77}"}
        for n in range(rows)
    ]


def skill_of(files, megabytes, edited):
    """Half prose and half images by size. Editing changes one line in each text."""
    chance, size = random.Random(0), int(megabytes * 2**20 / files)
    contents = {"SKILL.md": b"---\nname: big\ndescription: Routes messages.\n---\n\nRead on.\n"}
    for n in range(files):
        if n % 2:
            contents[f"assets/{n}.png"] = chance.randbytes(size)
        else:
            lines = "".join(f"{sentence(chance)}\n" for _ in range(size // 76))
            contents[f"references/{n}.md"] = (lines + "Edited.\n" * edited).encode()
    return to_zip(Skill({path: SkillFile(content) for path, content in contents.items()}))


def cell(seconds, kilobytes):
    return f"{seconds:.2f} s, {kilobytes / 1024:.0f} MB"


def command(*arguments):
    words = [sys.executable, "-S", "-c", _MEASURE, COMMAND, *map(str, arguments)]
    done = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return cell(*map(float, done.stderr.split()[-2:]))


@contextmanager
def web(folder, database_url):
    """A new web process on a new archive."""
    settings = {"database_url": database_url} if database_url else {}
    with Machine(Path(mkdtemp(dir=folder)), **settings).serving("web") as api:
        api.get("/runs")
        yield api


def request(api, send, *arguments, **options):
    """The reply, and its cell."""
    process = Path(f"/proc/{worker_of(api.process, 'app')}")
    (process / "clear_refs").write_text("5")  # the peak starts afresh
    began = perf_counter()
    reply = send(*arguments, **options)
    peak = re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]
    return reply, cell(perf_counter() - began, int(peak))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def start(folder):
    header("start-up", "time")
    row("`--help`", command("--help"))
    machine = Machine(Path(mkdtemp(dir=folder)))
    for archive in ("a new archive", "an existing archive"):
        began = perf_counter()
        with machine.background("serve", "--port", 0) as process:
            wait_until(lambda: "Serving at" in process.log.read_text())
            row(f"`serve` answers, on {archive}", f"{perf_counter() - began:.2f} s")


def datasets(folder, databases, sizes, formats):
    steps = [f"{step}, {name}" for name in databases for step in ("upload", "again")]
    header("format", "rows", "`dataset show`", *steps)
    for suffix in formats:
        for rows in sizes:
            (path := folder / f"tasks.{suffix}").write_bytes(FORMATS[suffix](records_of(rows)))
            cells = [command("dataset", "show", path)]
            for new_database in databases.values():
                with web(folder, new_database()) as api:
                    stored, cost = request(api, api.upload_dataset, path.read_bytes(), path.name)
                    same, again = request(api, api.upload_dataset, path.read_bytes(), path.name)
                assert (sum(stored["summary"]["splits"].values()), same) == (rows, stored)
                cells += [cost, again]
            row(suffix, f"{rows:,}", *cells)


def skills(folder, databases):
    steps = [f"{step}, {name}" for name in databases for step in ("upload", "diff")]
    header("skill", "`skill check`", *steps)
    for size, (files, megabytes) in SKILLS.items():
        old, new = (skill_of(files, megabytes, edited) for edited in (False, True))
        (path := folder / "skill.zip").write_bytes(old)
        cells = [command("skill", "check", path)]
        for new_database in databases.values():
            with web(folder, new_database()) as api:
                first, cost = request(api, api.upload_skill, old, path.name)
                diff = f"/versions/{api.upload_skill(new, path.name)['version']}/diff"
                changed, diff_cost = request(api, api.get, diff, against=first["version"])
            assert len(changed) == (files + 1) // 2
            cells += [cost, diff_cost]
        row(f"{size}: {files:,} files, {megabytes} MB", *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parts = ["start", "datasets", "skills"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with TemporaryDirectory() as name, servers.postgresql() as new_database:
        folder, databases = Path(name), {"SQLite": lambda: None, "PostgreSQL": new_database}
        if "start" in options.parts:
            start(folder)
        if "datasets" in options.parts:
            datasets(folder, databases, options.rows, options.formats)
        if "skills" in options.parts:
            skills(folder, databases)


if __name__ == "__main__":
    main()
