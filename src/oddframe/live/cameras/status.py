"""How a camera is doing, for the pages, the metrics and Home Assistant."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from oddframe.arrays import Picture
from oddframe.detection.ensemble import Ensemble
from oddframe.model.trained import Predictors
from oddframe.naming.namer import Naming
from oddframe.predictors.imaging import to_jpeg
from oddframe.predictors.kinds import KINDS, Kind

# A recorder's camera is behind while it reads old footage, and a file ends.
State = Literal["connecting", "offline", "learning", "behind", "watching", "ended"]


@dataclass
class CameraStatus:
    """The camera's threads write it, and anyone may read it. Counters start at 0."""

    name: str
    manager: Any = field(default=None, repr=False)  # of its model
    state: State = "connecting"
    problem: str | None = None  # why it is offline, without secrets
    progress: float | None = None  # from 0 to 1, while it is learning
    score: float | None = None  # the latest, at the operator's sensitivity
    event: str | None = None  # the id of the event that is going on
    zone_events: tuple[str, ...] = ()  # likewise those of zones, which go on beside it
    kinds: dict[str, Kind] = field(default_factory=dict)  # of those events, by id
    seen_at: float | None = None  # when the latest frame came
    lag_s: float = 0.0  # from a frame's arrival to its analysis
    frames: int = 0  # chosen for analysis
    dropped: int = 0  # of those, because analysis was behind
    damaged: int = 0  # left out, because they or the frames before them were
    reconnects: int = 0
    events: int = 0
    # Makes the latest picture, upright and in its true shape. Nothing is scaled until it is asked.
    look: Callable[[], Picture] | None = field(default=None, repr=False)
    naming: Naming | None = field(default=None, repr=False)
    ensemble_for: Callable[[Predictors], Ensemble] = field(default=Predictors.ensemble, repr=False)

    @property
    def kind(self) -> Kind:
        """Of what is going on. A person comes before a vehicle, and so on."""
        return min(filter(None, self.kinds.values()), key=KINDS.index, default="")

    def note_kind(self, event: str, kind: Kind) -> None:
        """After `event` and `zone_events` have been brought up to date."""
        ongoing, kinds = (self.event, *self.zone_events), self.kinds | {event: kind}
        self.kinds = {key: own for key, own in kinds.items() if key in ongoing}

    @property
    def any_event(self) -> str | None:
        return self.event or next(iter(self.zone_events), None)

    def jpeg(self) -> bytes | None:
        """None before the first frame. A camera that is offline keeps its last."""
        look = self.look
        return None if look is None else to_jpeg(look())


class Statuses(Mapping[str, CameraStatus]):
    """A recorder's folder can add a camera while other threads go through them."""

    def __init__(self) -> None:
        self._by_name: dict[str, CameraStatus] = {}

    def add(self, status: CameraStatus) -> None:
        self._by_name[status.name] = status

    def __getitem__(self, name: str) -> CameraStatus:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name.copy())

    def __len__(self) -> int:
        return len(self._by_name)
