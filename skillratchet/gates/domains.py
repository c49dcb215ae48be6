"""A better mean can hide a loss in one domain, so each domain is looked at alone."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from skillratchet.gates.decision import Condition
from skillratchet.gates.pairs import Pairs


class DomainGain(BaseModel):
    """The mean gain of two meta-skills over one domain's optimization tasks."""

    domain: str
    n: int
    before: float
    after: float
    hurt: bool  # by more than the tolerance

    @property
    def loss(self) -> str:
        fall = f"from {100 * self.before:.1f} to {100 * self.after:.1f} points"
        return f"In {self.domain} the gain falls {fall}."


def by_domain(pairs: Pairs, domains: Mapping[str, str], tolerance: float) -> list[DomainGain]:
    """`domains` gives each task's."""
    gains = []
    for domain in sorted({domains[task] for task in pairs.scores}):
        own = Pairs({task: both for task, both in pairs.scores.items() if domains[task] == domain})
        (before, after), hurt = own.means, own.difference < -tolerance
        gains.append(DomainGain(domain=domain, n=len(own), before=before, after=after, hurt=hurt))
    return gains


def no_domain_worse(gains: Sequence[DomainGain], domains: set[str], rival: str) -> Condition:
    """A domain whose inner runs all ended in errors is not known to be safe."""
    problems = [gain.loss for gain in gains if gain.hurt]
    unmeasured = sorted(domains - {gain.domain for gain in gains})
    problems += [f"In {domain} no task was finished by both." for domain in unmeasured]
    detail = " ".join(problems) or f"Holds in {', '.join(sorted(domains))}."
    return Condition(
        name=f"No domain is worse than with {rival}", passed=not problems, detail=detail
    )
