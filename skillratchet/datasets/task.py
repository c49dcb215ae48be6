"""One task of a dataset."""

import hashlib
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from string import ascii_uppercase
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, JsonValue

Split = Literal["train", "val", "test", "regression"]
SPLITS: tuple[Split, ...] = get_args(Split)


AssertionType = Literal[
    "contains",
    "not_contains",
    "regex",
    "file_exists",
    "json_schema",
    "script_check",
    "path_hit",
    "fact_coverage",
    "expectation",  # a sentence that a judge holds the rollout to
]
JUDGED: tuple[AssertionType, ...] = ("path_hit", "fact_coverage", "expectation")
IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Assertion(_Frozen):
    type: AssertionType
    value: str = ""
    facts: tuple[str, ...] = ()


class Turn(_Frozen):
    role: Literal["system", "user", "assistant"]
    content: str


class Setup(_Frozen):
    """What a task needs of its sandbox."""

    workdir: str = "."
    folders: tuple[str, ...] = ()  # writable, at absolute paths
    packages: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    seconds: float | None = None  # in the place of the harness's `max_seconds`


class Verifier(_Frozen):
    """Harbor's test.sh, which is among the task's hidden files."""

    folder: str = "/tests"
    seconds: float = 600
    packages: tuple[str, ...] = ()


class Optimization(_Frozen):
    """A task for a meta-skill: a seed skill, and a dataset on which to improve it."""

    domain: str
    settings: dict[str, JsonValue]  # those of a run that say what to optimize, and how to score it


class Task(_Frozen):
    id: str
    input: str
    expected: str | None = None  # a structured answer is held as JSON text
    alternatives: tuple[str, ...] = ()
    context: str | None = None
    choices: tuple[str, ...] = ()
    rubric: str | None = None
    history: tuple[Turn, ...] = ()  # the conversation before the input
    follow_ups: tuple[str, ...] = ()  # the user's later messages; the last reply is graded
    files: dict[str, str] = Field(default_factory=dict)  # path to blob, in the workspace
    hidden_files: dict[str, str] = Field(default_factory=dict)  # for the grader alone
    setup: Setup = Setup()
    assertions: tuple[Assertion, ...] = ()
    expected_file: str | None = None  # a workbook among the hidden files
    output_file: str | None = None  # where the agent should leave its own
    cells: str | None = None  # the ranges that are compared. Default: all
    should_trigger: bool | None = None
    verifier: Verifier | None = None
    optimization: Optimization | None = None
    split: Split = "train"
    metadata: dict[str, JsonValue] = Field(default_factory=dict)  # never shown to a model

    def __hash__(self) -> int:
        return hash((self.id, self.input))

    @property
    def answers(self) -> tuple[str, ...]:
        """Every accepted answer, the expected one first."""
        return self.alternatives if self.expected is None else (self.expected, *self.alternatives)

    @property
    def prompt(self) -> str:
        """The message that sets the task."""
        return prompt_of(self.context, self.input, self.choices)

    @property
    def only_triggers(self) -> bool:
        """Whether it asks nothing but that the skill be loaded, or be left alone."""
        return self.should_trigger is not None and not (
            self.answers or self.rubric or self.assertions or self.expected_file
        )

    @property
    def key(self) -> str:
        """The task's identity for splits and duplicates: what is shown, case and spacing aside."""
        return key_of(self.prompt, self.history, self.follow_ups, self.files.values())


def prompt_of(context: str | None, text: str, choices: Sequence[str]) -> str:
    if not context and not choices:
        return text
    lettered = (f"{a}. {choice}" for a, choice in zip(ascii_uppercase, choices, strict=False))
    return "\n\n".join(filter(None, (context, text, "\n".join(lettered))))


def key_of(
    prompt: str,
    history: Iterable[Turn] = (),
    follow_ups: Iterable[str] = (),
    blobs: Iterable[str] = (),
) -> str:
    shown = "\0".join([*(turn.content for turn in history), prompt, *follow_ups, *sorted(blobs)])
    return hashlib.sha256(fold(shown).encode(errors="surrogatepass")).hexdigest()


def image_type(path: str) -> str | None:
    return IMAGE_TYPES.get(PurePosixPath(path).suffix.lower())


def fold(text: str) -> str:
    """The text without its differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
