"""Harbor's task folders, in both layouts, for tasks that need no container."""

import posixpath
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from skillratchet.datasets.cell_values import as_text
from skillratchet.datasets.dockerfile import Build
from skillratchet.datasets.drafts import Draft
from skillratchet.datasets.files import Attachments
from skillratchet.datasets.installs import UnmetNeed, without_installs
from skillratchet.datasets.splits import names_a_split
from skillratchet.datasets.task import Verifier, key_of
from skillratchet.errors import BadInputError
from skillratchet.skills.front_matter import parse_front_matter

# The file that holds the prompt, and the folder of the verifier that goes with it.
_LAYOUTS = {"instruction.md": "tests", "task.md": "verifier"}
_CANNOT_GIVE = {
    "gpus": "a GPU",
    "tpu": "a TPU",
    "mcp_servers": "MCP servers",
    "healthcheck": "a running service",
    "allowed_hosts": "the network",
}
# In a container an agent may make any folder. Here it gets those of these that it is told of.
_USUAL_FOLDERS = re.compile(r"(?<![\w./])/(?:app|data|outputs?|results|root)\b")


def harbor_drafts(source: str, attachments: Attachments, warnings: list[str]) -> list[Draft]:
    """Empty if the upload holds no such task. Those that cannot run here are named and left out."""
    drafts, refused = [], []
    for folder, prompt_file in _task_folders(attachments.files).items():
        name = posixpath.basename(folder.rstrip("/")) or source.removesuffix(".zip")
        try:
            drafts.append(_draft(name, folder, prompt_file, attachments))
        except UnmetNeed as need:
            refused.append(f"{name} needs {need}.")
    if refused and not drafts:
        raise BadInputError(f"No task can run without a container. {' '.join(refused[:20])}")
    warnings += [f"Left out: {reason}" for reason in refused]
    return drafts


def _task_folders(paths: Mapping[str, object]) -> dict[str, str]:
    found = {}
    for path in sorted(paths):
        name = posixpath.basename(path)
        folder = path.removesuffix(name)
        marks = (f"{folder}task.toml", f"{folder}{_LAYOUTS.get(name)}/test.sh")
        if name in _LAYOUTS and any(mark in paths for mark in marks):
            found[folder] = name
    return found


def _draft(name: str, folder: str, prompt_file: str, attachments: Attachments) -> Draft:
    prompt, config = _prompt_and_config(folder, prompt_file, attachments)
    build = _build(config, attachments.under(f"{folder}environment/"), attachments)
    build.folders += _USUAL_FOLDERS.findall(prompt)
    tests = attachments.under(f"{folder}{_LAYOUTS[prompt_file]}/")
    if "test.sh" not in tests or "Dockerfile" in tests:
        raise UnmetNeed("a test.sh that runs where the agent did")
    script, packages = without_installs(attachments.text(tests["test.sh"]))
    hidden = {path: attachments.blob(source) for path, source in tests.items()}
    files = {path: attachments.blob(source) for path, source in build.placed().items()}
    fields = {
        "files": files,
        "hidden_files": hidden | {"test.sh": attachments.keep(script.encode())},
        "setup": build.setup(_seconds(config, "agent")),
        "verifier": Verifier(
            folder=f"/{_LAYOUTS[prompt_file]}",
            seconds=_seconds(config, "verifier") or Verifier().seconds,
            packages=tuple(packages),
        ),
    }
    parent = posixpath.basename(posixpath.dirname(folder.rstrip("/")))
    return Draft(
        where=f"the task {name}",
        key=key_of(prompt, blobs=files.values()),
        id=name,
        input=prompt,
        answers=(),
        context="",
        choices=(),
        rubric="",
        split=parent if names_a_split(parent) else "",
        metadata={as_text(k): as_text(str(v)) for k, v in _table(config, "metadata").items()},
        fields=fields,
    )


def _prompt_and_config(
    folder: str, prompt_file: str, attachments: Attachments
) -> tuple[str, dict[str, Any]]:
    path = folder + prompt_file
    text = attachments.text(path)
    front = parse_front_matter(text if prompt_file == "task.md" else "")
    if front.error:
        raise BadInputError(f"{path}, line {front.error.line}: bad YAML: {front.error.problem}.")
    config: dict[str, Any] = front.fields
    if (settings := f"{folder}task.toml") in attachments.files:
        try:
            config = tomllib.loads(attachments.text(settings)) | config
        except tomllib.TOMLDecodeError as error:
            raise BadInputError(f"{settings}: bad TOML: {error}.") from None
    if not (prompt := as_text(text[front.end :])):
        raise BadInputError(f"{path} is empty.")
    return prompt, config


def _build(config: dict[str, Any], files: dict[str, str], attachments: Attachments) -> Build:
    """The task's own skills are left out, or every version and the baseline would have them."""
    environment = _table(config, "environment")
    for key, need in _CANNOT_GIVE.items():
        if environment.get(key) or _table(config, "agent").get(key):
            raise UnmetNeed(need)
    if config.get("steps") or _table(config, "verifier").get("env"):
        raise UnmetNeed("several steps" if config.get("steps") else "variables for its verifier")
    if any("compose" in path for path in files if path.endswith((".yaml", ".yml"))):
        raise UnmetNeed("Docker Compose")
    context = {path: source for path, source in files.items() if not path.startswith("skills/")}
    build = Build(context, attachments)
    if dockerfile := context.pop("Dockerfile", None):
        build.follow(attachments.text(dockerfile))
    else:
        build.follow(f"FROM {environment.get('docker_image', 'debian')}\nWORKDIR /app\nCOPY . .")
    if workdir := environment.get("workdir"):
        build.follow(f"WORKDIR {workdir}")
    build.variables |= {name: str(value) for name, value in _table(environment, "env").items()}
    return build


def _table(config: dict[str, Any], name: str) -> dict[str, Any]:
    return found if isinstance(found := config.get(name), dict) else {}


def _seconds(config: dict[str, Any], table: str) -> float | None:
    seconds = _table(config, table).get("timeout_sec")
    return min(seconds, 86_400) if isinstance(seconds, int | float) and seconds > 0 else None
