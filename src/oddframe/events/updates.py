"""What the builder says: that an event or a notice opens, changes, resumes or closes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from oddframe.detection.findings import Event, Notice

Key = tuple[str, int]  # a sort of finding, and the row at which one begins
Change = Literal["opened", "changed", "closed", "resumed", "withdrawn"]


class Found(NamedTuple):
    finding: Event | Notice
    ongoing: bool


@dataclass(frozen=True)
class Update:
    """News of an event or a notice. All updates about one have the same `key`.

    It is `opened`, `changed` as it goes on, and `closed`. A closed one is `resumed` if it goes on
    after all, as when a car stays where it drove to, and `closed` again if its end is corrected.
    It is `withdrawn` if what follows explains it, as when a hand turns out to cover the lens.
    """

    change: Change
    finding: Event | Notice
    key: Key

    @property
    def event(self) -> Event | None:
        return self.finding if isinstance(self.finding, Event) else None

    @property
    def notice(self) -> Notice | None:
        return self.finding if isinstance(self.finding, Notice) else None


def updates_between(told: Mapping[Key, Found], found: Mapping[Key, Found]) -> Iterator[Update]:
    for key, (finding, _) in told.items():
        if key not in found:
            yield Update("withdrawn", finding, key)
    for key, now in found.items():
        before = told.get(key)
        if before is None:
            yield Update("opened", now.finding, key)
        elif now.ongoing and now != before:
            yield Update("changed" if before.ongoing else "resumed", now.finding, key)
        if not now.ongoing and now != before:
            yield Update("closed", now.finding, key)


class Findings:
    """The events and notices that a series of updates comes to, by their start."""

    def __init__(self) -> None:
        self._latest: dict[Key, Event | Notice] = {}

    def apply(self, updates: Iterable[Update]) -> None:
        for update in updates:
            if update.change == "withdrawn":
                del self._latest[update.key]
            else:
                self._latest[update.key] = update.finding

    @property
    def events(self) -> list[Event]:
        return [found for found in self._in_order() if isinstance(found, Event)]

    @property
    def notices(self) -> list[Notice]:
        return [found for found in self._in_order() if isinstance(found, Notice)]

    def _in_order(self) -> list[Event | Notice]:
        keys = sorted(self._latest, key=lambda key: (key[1], key[0] != "view", key[0]))
        return [self._latest[key] for key in keys]
