"""Each task's split: the file's own, else the one remembered for it, else one that is dealt."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from skillratchet.datasets.columns import plain
from skillratchet.datasets.dealing import SHARES, deal
from skillratchet.datasets.drafts import Draft
from skillratchet.datasets.task import Split, fold
from skillratchet.errors import BadInputError

KnownSplits = Callable[[Sequence[str]], Mapping[str, Split]]

_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "development", "eval"), "val"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), "test"),
    **dict.fromkeys(("regression", "regressions"), "regression"),
}
# Copies of a task join the split that the search sees most of, which keeps test unseen.
_MOST_SEEN_FIRST: tuple[Split, ...] = ("train", "val", "regression", "test")
_CARVED: dict[Split, float] = {"train": 0.6, "val": 0.2, "test": 0.3}


def names_a_split(name: str) -> bool:
    return plain(name) in _NAMES


def assign_splits(
    drafts: Sequence[Draft], known_splits: KnownSplits | None, warnings: list[str]
) -> dict[str, Split]:
    """The split of each task key."""
    strata: dict[str, str] = {}
    for draft in drafts:
        strata.setdefault(draft.key, _stratum(draft))
    splits = _stated(drafts, warnings)
    known = known_splits(list(strata)) if known_splits else {}
    unstated = {key: stratum for key, stratum in strata.items() if key not in splits}
    if splits and unstated:
        warnings.append(f"Tasks with an empty split were given one: {len(unstated):,}.")
    if len(splits) > len(unstated):  # otherwise the file only pins a few tasks
        divided = {plain(draft.split) for draft in drafts} >= {"dev", "holdout"}
        source: Split = "test" if divided and "val" not in splits.values() else "train"
        splits |= _carved(strata, splits, source, known, warnings)
    return splits | {key: known.get(key, split) for key, split in deal(unstated, SHARES).items()}


def _stratum(draft: Draft) -> str:
    return fold(draft.answers[0]) if draft.answers else str(draft.fields.get("should_trigger", ""))


def _stated(drafts: Sequence[Draft], warnings: list[str]) -> dict[str, Split]:
    names = _names_in_use({plain(draft.split) for draft in drafts})
    copies: defaultdict[str, list[tuple[Split, str]]] = defaultdict(list)
    for draft in drafts:
        if draft.split:
            if (split := names.get(plain(draft.split))) is None:
                raise BadInputError(
                    f"{draft.where}: {draft.split[:40]!r} is not a split. "
                    "Use train, val, test or regression."
                )
            copies[draft.key].append((split, draft.where))
    splits: dict[str, Split] = {}
    moved = []
    for key, places in copies.items():
        splits[key] = home = min((split for split, _ in places), key=_MOST_SEEN_FIRST.index)
        moved += [f"{where} from {split} to {home}" for split, where in places if split != home]
    if moved:
        more = f"; and {len(moved) - 5:,} more" if len(moved) > 5 else ""
        warnings.append(f"Duplicates were moved into one split: {'; '.join(moved[:5])}{more}.")
    return splits


def _names_in_use(used: set[str]) -> dict[str, Split]:
    """In a file with no train, dev is what the skill is developed on."""
    if used & {"train", "training"}:
        return _NAMES
    return _NAMES | {"dev": "train", "development": "train"}


def _carved(
    strata: Mapping[str, str],
    splits: Mapping[str, Split],
    source: Split,
    known: Mapping[str, Split],
    warnings: list[str],
) -> dict[str, Split]:
    """Take a missing val or test out of train, or out of an evals.json's holdout."""
    missing = [split for split in _CARVED if split not in splits.values()]
    if not missing or "train" in missing:
        return {}
    shares = {split: share for split, share in _CARVED.items() if split in (source, *missing)}
    pool = {key: stratum for key, stratum in strata.items() if splits.get(key) == source}
    names = " or ".join(missing)
    warnings.append(f"The file has no {names} split, so part of {source} was set aside for it.")
    dealt = deal(pool, shares)
    return {key: known[key] if known.get(key) in shares else dealt[key] for key in dealt}
