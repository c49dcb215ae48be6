"""What workers have for kernels, and so which of them should take a trial that needs something."""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from skillratchet.settings.kernel import Device


class Card(BaseModel, frozen=True):
    """Something to time on. A host's CPU counts as one."""

    device: Device
    name: str
    arch: str = ""


class Equipment(BaseModel, frozen=True):
    toolchain: str = ""  # a build loads only under the one that made it
    builds_for: tuple[Device, ...] = ()
    builds_at_once: int = 0
    cards: tuple[Card, ...] = ()

    def capacity(self, fleet: Sequence["Equipment"]) -> Counter[str]:
        """How many trials of each need it can hold. It builds only what someone can time."""
        timed = Counter(need_to_time(c.device, c.arch, self.toolchain) for c in self.cards)
        useful = [device for device in self.builds_for if self.cards_for(device, fleet)]
        return timed + Counter({need_to_build(device): self.builds_at_once for device in useful})

    def cards_for(self, device: Device, fleet: Sequence["Equipment"]) -> list[Card]:
        """Those on which its builds could be timed."""
        alike = [each for each in (*fleet, self) if each.toolchain == self.toolchain]
        return [card for each in alike for card in each.cards if card.device == device]

    def leaves(self, fleet: Sequence["Equipment"], held: Sequence[str]) -> set[str]:
        """The needs that it passes over: those that only others meet, and those it is busy with.

        A need that nobody meets is not among them, so that its trial fails and says why.
        """
        own = self.capacity(fleet)
        elsewhere = {need for other in fleet for need in other.capacity(fleet)} - own.keys()
        return elsewhere | {need for need in own if held.count(need) >= own[need]}


def need_to_build(device: Device) -> str:
    return f"build {device}"


def need_to_time(device: Device, arch: str, toolchain: str) -> str:
    return f"time {device} {arch if device == 'cuda' else 'any'}, {toolchain}"
