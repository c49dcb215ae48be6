"""A person's answer to the brief that a `harnessopt` run waits on."""

from pydantic import Field

from skillratchet.archive import runs
from skillratchet.archive.scope import Scope
from skillratchet.archive.tables import Run
from skillratchet.errors import BadInputError, ConflictError
from skillratchet.settings.base import Settings
from skillratchet.settings.team import Text


class BriefAnswer(Settings):
    comment: Text = Field("", description="The optimizer reads it. Declining needs one.")
    brief: int | None = Field(None, description="The number of the brief that you have read.")


def answer(scope: Scope, id: str, by: str, approves: bool, given: BriefAnswer) -> Run:
    if not (approves or given.comment):
        raise BadInputError("Say why you decline. The next brief is written from your comment.")
    run = runs.stop_waiting(scope, id)
    report = runs.report_of(run)
    brief = report.briefs[-1]
    if given.brief not in (None, brief.number):
        raise ConflictError(f"The run now waits on brief {brief.number}. Read that one first.")
    brief.status = "approved" if approves else "declined"
    brief.answered_by, brief.comment = by, given.comment
    run.report = report.model_dump(mode="json")
    return run
