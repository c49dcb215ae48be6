"""A run in words, for the terminal and for the report that --out writes."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from textwrap import indent

from skillratchet.cli.client import Client, Json
from skillratchet.cli.terminal import say
from skillratchet.errors import BadInputError
from skillratchet.exports.methods import method_files
from skillratchet.kernels import KernelScores
from skillratchet.skills import Skill, load_skill, read_skill, unified_diff, write_folder
from skillratchet.wording import SPEEDUP, Scale, kernel_scores, scale_of


def pilot(run: Json) -> list[str]:
    write = SPEEDUP.score if _scale(run) is SPEEDUP else "{:g}".format
    lines = (
        f"Pilot: {g['task']} scored {write(g['score'])}. {g['feedback']}" for g in run["pilot"]
    )
    return [" ".join(line.split()) for line in lines]


def estimate(run: Json) -> str:
    figures = run["estimate"]
    if run["kind"] == "evaluate":
        amounts = [f"{figures['test_rollouts']:,} rollouts"]
    else:
        amounts = [
            f"up to {figures['search_rollouts']:,} rollouts to search",
            f"{figures['test_rollouts']:,} for the final test",
        ]
    if figures["usd"]:
        amounts.append(f"about ${figures['usd']:.2f}")
    if (figures["minutes"] or 0) >= 1:
        amounts.append(f"about {figures['minutes']:.0f} minutes")
    return f"Estimate: {', '.join(amounts)}."


def step(record: Json, run: Json) -> list[str]:
    lines = [f"Step {record['number']}: {record['summary']}"]
    write = _scale(run).score
    for decision in record["decisions"]:
        seen = decision["comparison"]
        scores = seen and f"{write(seen['before'])} to {write(seen['after'])} on {seen['n']} "
        where = f"{scores}{decision['split']} tasks. " if seen else ""
        lines.append(f"  {decision['outcome']}: {where}{decision['reason']}")
    return lines


def kernels(run: Json) -> list[str]:
    return [
        f"Version {row['version'][:8]}: {kernel_scores(KernelScores.model_validate(row))}"
        for row in run["kernels"]
    ]


def brief(written: Json) -> list[str]:
    lines = [f"Brief {written['number']}:"]
    for number, decision in enumerate(written["decisions"], 1):
        lines.append(f"  {number}. {decision['area'].replace('_', ' ').capitalize()}")
        lines += [f"     {name}: {decision[name]}" for name in ("problem", "change", "risk")]
        lines.append(f"     failures: {', '.join(decision['evidence'])}")
    return lines


def usage(run: Json) -> str:
    used = run["usage"]
    cost = f", ${used['usd']:.2f}" if used["usd"] else ""
    return (
        f"Used {used['rollouts']:,} rollouts ({used['cached']:,} cached, "
        f"{used['errors']:,} errors), {used['optimizer_calls']} optimizer calls, "
        f"{used['minutes']:.1f} minutes{cost}."
    )


def write(client: Client, run: Json, out: Path) -> Path:
    """The best version as a folder, beside report.md, run.json and its method's own files."""
    seed, best = (_download(client, run[which]) for which in ("seed_version", "best_version"))
    steps = list(client.items(f"/runs/{run['id']}/steps"))
    triggers = client.request("GET", f"/runs/{run['id']}/triggers").json()
    folder, exported = out / best.name, method_files(run, steps, partial(_download, client))
    try:
        _make_way(folder, best)
        write_folder(best, folder)
        _write_exported(exported, out)
        (out / "run.json").write_text(json.dumps(run | {"steps": steps}, indent=2))
        markdown = _markdown(run, steps, _triggers(run, triggers), seed, best)
        (out / "report.md").write_text(markdown, encoding="utf-8")
    except OSError as error:
        raise BadInputError(
            f"Cannot write to {out}: {error.strerror}. The result is kept: "
            f"skillratchet resume {run['id']} --out DIR writes it."
        ) from None
    return folder


def _make_way(folder: Path, best: Skill) -> None:
    """What is already there may be the user's own work, so it is moved and never overwritten."""
    if not folder.exists():
        return
    with suppress(BadInputError):
        if read_skill(folder) == best:
            return
    _move_aside(folder)


def _write_exported(files: Mapping[str, bytes], out: Path) -> None:
    """A person may have edited best_skill.md, or committed to history.git."""
    for path, content in files.items():
        if (out / path).is_file() and (out / path).read_bytes() != content:
            _move_aside(out / Path(path).parts[0])
    for path, content in files.items():
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (out / path).write_bytes(content)


def _move_aside(path: Path) -> None:
    free = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    backup = path.rename(next(each for each in free if not each.exists()))
    say(f"Moved what was in {path} to {backup}.")


def _scale(run: Json) -> Scale:
    return scale_of(run["settings"]["harness"]["name"])


def _download(client: Client, version: str) -> Skill:
    return load_skill("skill.zip", client.request("GET", f"/versions/{version}/skill.zip").content)


def _triggers(run: Json, rows: list[Json]) -> list[str]:
    names = {run["best_version"]: "best", run["seed_version"]: "seed"}
    return [
        f"{names[row['version']]} on {row['split']}, {row['rollouts']} rollouts: "
        + ", ".join(
            f"{name} {row[name]:.0%}"
            for name in ("precision", "recall", "f1")
            if row[name] is not None
        )
        for row in rows
        if row["version"] in names
    ]


def _markdown(run: Json, steps: list[Json], triggers: list[str], seed: Skill, best: Skill) -> str:
    facts = [f"Run {run['id']}, with {run['settings']['target']}.", run["stop_reason"], usage(run)]
    sections = [
        f"# {best.name}",
        run["headline"],
        _block("\n".join([*facts, *kernels(run), *run["notes"]])),
    ]
    if triggers:
        sections += ["## Triggering", _block("\n".join(triggers))]
    if steps:
        sections += [
            "## Steps",
            _block("\n".join(line for each in steps for line in step(each, run))),
        ]
    if seed != best:
        sections += ["## From the seed to the best version", _block(unified_diff(seed, best))]
    return "\n\n".join(sections) + "\n"


def _block(text: str) -> str:
    """Indented, since users' text could close a fence."""
    return indent(text, "    ")
