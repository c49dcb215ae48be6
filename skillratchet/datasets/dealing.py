"""Dealing tasks into splits: in proportion, within each label, and without looking ahead."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping

from skillratchet.datasets.task import Split

SHARES: dict[Split, float] = {"train": 0.45, "val": 0.20, "test": 0.35}
CAPS: dict[Split, int] = {"val": 500, "test": 1_000}

_GOLDEN_RATIO = 0.6180339887498949
_OVERALL_WEIGHT = 0.5
# How many tasks ahead of its share luck can put a split. A large stratum can afford more.
_FIRST_LEEWAY, _LEEWAY_GROWTH, _MAX_LEEWAY = 0.6, 0.04, 4.0


def deal(strata: Mapping[str, str], shares: Mapping[Split, float]) -> dict[str, Split]:
    """A split for each task key, given each key's stratum, in file order.

    A task goes to the split that is furthest behind its share, in its own stratum and overall.
    The first keeps labels in proportion. The second keeps the sizes usable when labels are rare,
    or all different. The task's hash decides near ties, so that a pattern in the order of rows
    does not become a pattern in the splits. Later rows play no part, so appending moves nothing.
    """
    splits = list(shares)
    parts = [share / sum(shares.values()) for share in shares.values()]
    overall = [0.0] * len(splits)
    behind: defaultdict[str, list[float]] = defaultdict(lambda: [0.0] * len(splits))
    seen: Counter[str] = Counter()
    dealt = {}
    for key, stratum in strata.items():
        own, luck = behind[stratum], bytes.fromhex(key[:8])
        leeway = min(_FIRST_LEEWAY + _LEEWAY_GROWTH * seen[stratum], _MAX_LEEWAY)
        seen[stratum] += 1
        best, best_claim = 0, float("-inf")
        for index, part in enumerate(parts):
            own[index] += part
            overall[index] += part
            claim = own[index] + _OVERALL_WEIGHT * overall[index] + leeway * luck[index] / 256
            if claim > best_claim:
                best, best_claim = index, claim
        own[best] -= 1
        overall[best] -= 1
        dealt[key] = splits[best]
    if "train" in shares:
        _thin(dealt, strata)
    return dealt


def _thin(dealt: dict[str, Split], strata: Mapping[str, str]) -> None:
    """Give train what val and test hold above their caps, evenly along each stratum.

    A task's rank depends only on earlier rows. So appended rows can push it out into train, but
    can never bring a task that was trained on back into val or test.
    """
    for split, cap in CAPS.items():
        seen: Counter[str] = Counter()
        ranks = {}
        for key in (key for key, given in dealt.items() if given == split):
            seen[stratum := strata[key]] += 1
            ranks[key] = (zlib.crc32(stratum.encode()) / 2**32 + seen[stratum] * _GOLDEN_RATIO) % 1
        for key in sorted(ranks, key=ranks.__getitem__)[cap:]:
            dealt[key] = "train"
