"""Making sure that the answer to a multiple-choice task is one of its choices."""

from collections.abc import Sequence
from string import ascii_uppercase

from skillratchet.datasets.drafts import LETTERED, Draft
from skillratchet.datasets.task import fold
from skillratchet.errors import BadInputError


def settle_choices(drafts: Sequence[Draft], warnings: list[str]) -> None:
    """Leave answers that are letters or choices. Turn positions into choices. Refuse the rest."""
    drafts = [draft for draft in drafts if draft.choices and draft.answers]
    for draft in drafts:
        draft.answers = tuple(_unlettered(answer, draft.choices) for answer in draft.answers)
    stray = next((draft for draft in drafts if not _names_a_choice(draft)), None)
    if stray is None:
        return
    bases = [base for base in (0, 1) if all(_are_positions(draft, base) for draft in drafts)]
    if len(bases) != 1:
        cause = "could count from 0 or from 1" if bases else "is none of the choices"
        raise BadInputError(
            f"{stray.where}: the answer {stray.answers[0][:60]!r} {cause}. "
            "Give the choice's letter or its text."
        )
    for draft in drafts:
        draft.answers = tuple(draft.choices[int(answer) - bases[0]] for answer in draft.answers)
    warnings.append(f"Answers were read as positions among the choices, counted from {bases[0]}.")


def _unlettered(answer: str, choices: Sequence[str]) -> str:
    match = LETTERED.fullmatch(answer)
    return match[2] if match and match[2] in choices and answer not in choices else answer


def _names_a_choice(draft: Draft) -> bool:
    answer = fold(draft.answers[0])
    return any(
        answer.strip("().") == letter.lower() or answer == fold(choice)
        for letter, choice in zip(ascii_uppercase, draft.choices, strict=False)
    )


def _are_positions(draft: Draft, base: int) -> bool:
    return set(draft.answers) <= {str(base + index) for index in range(len(draft.choices))}
