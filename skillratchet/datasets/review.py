"""Tasks that a model wrote. They say so in a column, and count only once a person has read them."""

from collections.abc import Sequence
from typing import Literal, get_args

from skillratchet.datasets.drafts import Draft
from skillratchet.errors import BadInputError

LABELLED_BY, REVIEW = "model_labelled_by", "review"  # columns

Choice = Literal["keep", "correct", "drop"]


def reviewed(drafts: list[Draft], warnings: list[str]) -> list[Draft]:
    """Without the dropped ones. A file that holds an unreviewed one is refused."""
    written = [draft for draft in drafts if LABELLED_BY in draft.metadata]
    if not written:
        return drafts
    if unread := [draft for draft in written if _choice(draft) not in get_args(Choice)]:
        raise BadInputError(
            f"{unread[0].where}: a model wrote this task, so a person must set its `{REVIEW}` to "
            f"keep, correct or drop. Tasks still to review: {len(unread):,}."
        )
    kept = [d for d in drafts if LABELLED_BY not in d.metadata or _choice(d) != "drop"]
    if not kept:
        raise BadInputError("Every task was dropped.")
    warnings.append(_warning(written))
    return kept


def _choice(draft: Draft) -> str:
    return str(draft.metadata.get(REVIEW, "")).casefold()


def _warning(written: Sequence[Draft]) -> str:
    kept, corrected, dropped = (list(map(_choice, written)).count(c) for c in get_args(Choice))
    return (
        f"{kept + corrected:,} tasks are model-labelled, so scores on them may not hold on real "
        f"ones. The review kept {kept:,}, corrected {corrected:,} and dropped {dropped:,}."
    )
