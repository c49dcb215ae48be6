"""One task of a dataset."""

import hashlib
import unicodedata
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, JsonValue

Split = Literal["train", "val", "test", "regression"]
SPLITS: tuple[Split, ...] = get_args(Split)


class Task(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    input: str
    expected: str | None = None  # a structured answer is held as JSON text
    alternatives: tuple[str, ...] = ()
    context: str | None = None
    choices: tuple[str, ...] = ()
    rubric: str | None = None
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
        """All that the target is shown."""
        return prompt_of(self.context, self.input, self.choices)

    @property
    def key(self) -> str:
        """The task's identity for splits and duplicates: its prompt, case and spacing aside."""
        return key_of(self.prompt)


def prompt_of(context: str | None, text: str, choices: Sequence[str]) -> str:
    if not context and not choices:
        return text
    lettered = (f"{a}. {choice}" for a, choice in zip(ascii_uppercase, choices, strict=False))
    return "\n\n".join(filter(None, (context, text, "\n".join(lettered))))


def key_of(prompt: str) -> str:
    return hashlib.sha256(fold(prompt).encode(errors="surrogatepass")).hexdigest()


def fold(text: str) -> str:
    """The text without its differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
