"""Asking a model for tasks, and what a person makes of each."""

from typing import Annotated

from pydantic import Field, StringConstraints

from skillratchet.datasets.review import Choice
from skillratchet.settings.base import Settings
from skillratchet.settings.run import ModelName
from skillratchet.settings.team import Text

Stripped = Annotated[str, StringConstraints(strip_whitespace=True)]


class NewGeneration(Settings):
    skill: str = Field(description="The skill's id. The model reads its latest version.")
    model: ModelName = Field(description="Writes the tasks, as CONNECTION:MODEL.")
    count: int = Field(60, ge=1, le=200, description="How many tasks to ask for.")
    focus: Text = Field("", description="What real tasks look like, or what they should cover.")


class WrittenTask(Settings):
    input: Stripped = Field(description="The whole request, as a user would write it.")
    expected: Stripped = Field("", description="The answer, if just one short one is right.")
    rubric: Stripped = Field("", description="Otherwise, what a good answer must do.")

    @property
    def complete(self) -> bool:
        return bool(self.input and (self.expected or self.rubric))


class TaskReview(Settings):
    review: Choice
    correction: WrittenTask | None = Field(None, description="With `correct`: the whole task.")


class GenerationReview(Settings):
    tasks: list[TaskReview] = Field(description="One for each task, in their order.")
