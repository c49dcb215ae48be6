"""From a command's arguments to a run on the service."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from skillratchet.cli import follow, hosting
from skillratchet.cli.client import Client, Json
from skillratchet.cli.dataset import parse_columns
from skillratchet.cli.models import resolve_models
from skillratchet.cli.terminal import say
from skillratchet.datasets import pack_dataset
from skillratchet.errors import BadInputError, describe_invalid
from skillratchet.settings.harness import HARNESS_FILE, HarnessName
from skillratchet.settings.run import NO_SKILL, RunSettings
from skillratchet.skills import SKILL_MD, Skill, SkillFile, load_skill, read_skill, to_zip
from skillratchet.skills.front_matter import slug
from skillratchet.skills.packing import MB, Limits, read_file, read_folder, write_zip
from skillratchet.skills.plain_yaml import YamlError, parse_yaml
from skillratchet.skills.skill import SKILL_LIMITS
from skillratchet.skills.text import decode

ROLES = ("target", "optimizer", "judge")
CONFIG_LIMITS = Limits("settings file", megabytes=1, files=1)


class Submission:
    """Everything is read and checked here, before any service is started."""

    def __init__(self, kind: str, arguments: Mapping[str, Any]) -> None:
        self._base_url = arguments.get("base_url")
        self._harness = _custom_harness(arguments.get("harness"))
        self._others = [read_skill(Path(path)) for path in arguments.get("other_skill") or ()]
        self._settings = read_settings(
            kind, {**arguments, "harness": self._harness_flags(arguments)}
        )
        self._skill = read_skill(Path(arguments["skill"]))
        against = arguments.get("against")
        self._against = read_skill(Path(against)) if against not in (None, NO_SKILL) else None
        self._dataset = pack_dataset(Path(arguments["dataset"]))
        self._columns = parse_columns(list(arguments.get("column") or []))

    def send(self, client: Client) -> Json:
        return client.post("/runs", json=self.upload(client))

    def upload(self, client: Client) -> Json:
        """Store the inputs, and return the run's settings."""
        settings = with_connections(client, self._settings, self._base_url)
        mapping = {"columns": json.dumps(self._columns)} if self._columns else {}
        dataset = client.post("/datasets", files={"file": self._dataset}, data=mapping)
        for offered in filter(None, (self._harness, *self._others)):
            upload_skill(client, offered)
        if self._against:  # first, so that the skill's latest version is the one evaluated
            settings["against"] = upload_skill(client, self._against)["version"]
        skill = upload_skill(client, self._skill)
        for finding in skill["findings"]:
            if finding["severity"] == "critical":
                say(f"Warning: {finding['path']}:{finding['line']}: {finding['message']}")
        ids = {"skill": skill["id"], "version": skill["version"], "dataset": dataset["id"]}
        return settings | ids

    def _harness_flags(self, arguments: Mapping[str, Any]) -> Json | None:
        """A version is named by its content, so it is known before it is uploaded."""
        flags: Json = {"name": arguments["harness"]} if arguments.get("harness") else {}
        if self._harness:
            flags = {"name": "custom", "version": self._harness.hash}
        if self._others:
            flags["other_skills"] = [other.hash for other in self._others]
        return flags or None


def submit_and_follow(kind: str, arguments: Mapping[str, Any]) -> int:
    submission = Submission(kind, arguments)
    out = Path(arguments["out"]) if arguments["out"] else None
    check_out(out)
    with hosting.service() as client:
        return follow.to_the_end(client, submission.send(client), out, arguments["as_json"])


def check_out(out: Path | None) -> None:
    if out and out.exists() and not out.is_dir():
        raise BadInputError(f"--out needs a folder, and {out} is a file.")


def with_connections(client: Client, settings: Json, base_url: str | None) -> Json:
    named = {role: settings[role] for role in ROLES if settings.get(role)}
    return settings | resolve_models(client, named, base_url)


def read_settings(kind: str, arguments: Mapping[str, Any]) -> Json:
    settings = _read_config(Path(arguments["config"])) if arguments.get("config") else {}
    for name in RunSettings.model_fields.keys() - {"skill", "dataset"}:
        if (value := arguments.get(name)) is not None:
            merges = name in ("harness", "grader")  # a flag renames, and keeps the file's options
            settings[name] = _named(settings.get(name)) | _named(value) if merges else value
    if not settings.get("target"):
        raise BadInputError("Name the model that does the tasks, as in --target openai:gpt-5.5.")
    settings["kind"] = kind
    unresolved = {role: "connection:model" for role in ROLES if isinstance(settings.get(role), str)}
    try:
        checked = RunSettings.model_validate(settings | unresolved | {"skill": "", "dataset": ""})
    except ValidationError as error:
        raise BadInputError(describe_invalid(error.errors())) from None
    return checked.model_dump(mode="json", exclude_unset=True) | {
        r: settings[r] for r in unresolved
    }


def _named(setting: object) -> Json:
    return setting if isinstance(setting, dict) else {"name": setting} if setting else {}


def _custom_harness(argument: str | None) -> Skill | None:
    """The folder that --harness names, as a version. It needs no SKILL.md of its own."""
    if not argument or argument in get_args(HarnessName):
        return None
    folder = Path(argument).resolve()
    if not (folder / HARNESS_FILE).is_file():
        names = ", ".join(name for name in get_args(HarnessName) if name != "custom")
        raise BadInputError(f"--harness takes {names}, or a folder that holds {HARNESS_FILE}.")
    name = slug(f"{folder.parent.name if folder.name == 'harness' else folder.name}-harness")
    about = (
        f"---\nname: {name}\ndescription: A custom harness, which starts in {HARNESS_FILE}.\n---\n"
    )
    files = {SKILL_MD: SkillFile(about.encode())} | read_folder(folder, SKILL_LIMITS)
    return load_skill("harness.zip", write_zip(files))


def _read_config(path: Path) -> Json:
    text, _ = decode(str(path), read_file(path, CONFIG_LIMITS))
    try:
        documents = [document for document in parse_yaml(text, MB) if document is not None]
    except YamlError as error:
        raise BadInputError(f"{path}, line {error.line}: bad YAML: {error.problem}.") from None
    settings = documents[0] if len(documents) == 1 else documents or {}
    if not isinstance(settings, dict):
        raise BadInputError(f"{path} must hold settings as `name: value` lines.")
    return settings


def upload_skill(client: Client, skill: Skill) -> Json:
    return client.post("/skills", files={"file": (f"{skill.name}.zip", to_zip(skill))})
