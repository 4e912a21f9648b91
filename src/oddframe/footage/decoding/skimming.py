"""Not decoding the frames between two key frames where nothing happens.

What is skipped follows from the file alone, so it is the same wherever reading begins.
"""

import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import NamedTuple

from oddframe.arrays import Flags
from oddframe.footage.coverage import Coverage
from oddframe.footage.decoding.source import Probe, Shown, Spans
from oddframe.footage.decoding.stillness import Look, Prober, is_a_clock
from oddframe.footage.decoding.timeline import Coded, Tick

LEAST_PIXELS = 500_000  # Smaller pictures cost too little to decode.

_LONGEST_S, _MOST_BYTES = 60.0, 16_000_000  # that are held back
_MOST_THREADS = 4
# Looking costs up to a third of decoding. So while two samples running are restless, as all through
# a noisy night, the intervals up to the next sample are decoded unseen.
_SAMPLE_EVERY = 4
_REMEMBERED = 4  # key frames, to tell a clock by


class Skimming(NamedTuple):
    """`quick` says whether to skip still spans. None leaves it to the size of the pictures."""

    watched: Flags  # at the model's size
    quick: bool | None = None

    def suits(self, probe: Probe) -> bool:
        return probe.width * probe.height >= LEAST_PIXELS if self.quick is None else self.quick


@dataclass
class StillSpan:
    """A key frame's picture, which stands in for the frames up to the next one."""

    look: Look
    end_s: float
    ticks: list[Tick] = field(default_factory=list)

    def shown(self, spans: Spans, coverage: Coverage) -> Iterator[Shown]:
        """Only the first call gives anything."""
        ticks, self.ticks = sorted(self.ticks), []
        key, undecoded = self.look.key, coverage.undecoded
        if ticks:
            joins = undecoded and undecoded[-1][1] >= key.tick.seconds
            undecoded.append((undecoded.pop()[0] if joins else key.tick.seconds, self.end_s))
        for tick in ticks:
            if spans.start_of(tick.seconds) is not None:
                stands_in = self.look.noisy and tick is not key.tick
                yield key._replace(tick=tick, stands_in=stands_in) if tick.taken else Shown(tick)


@dataclass
class _Group:
    """A key frame, and what follows it in decode order."""

    frames: list[Coded]
    whole: bool = True
    wanted: bool = False  # It is to be judged.
    sample: bool = False
    probes: list[Coded] | None = None
    look: Future[Look | None] | None = None
    still: StillSpan | None = None

    def __post_init__(self) -> None:
        self.key, rest = self.frames[0], self.frames[1:]
        # These are shown before the key frame, and so belong to the interval that it ends.
        self.leading = [*takewhile(lambda frame: frame.tick < self.key.tick, rest)]
        self.trailing = rest[len(self.leading) :]
        self.sound = (
            self.whole
            and self.key.key
            and all(frame.tick > self.key.tick for frame in self.trailing)
            and not any(
                f.damaged or f.after_loss or f.hidden or f.tick.jump or f.tick.lost
                for f in self.frames
            )
        )


class Skimmer:
    """Gives the frames that need no decoding their `still` span. It looks only at `spans`."""

    def __init__(self, prober: Prober, spans: Spans, threads: int) -> None:
        self._prober, self._spans = prober, spans
        self._threads = min(threads or os.cpu_count() or 1, _MOST_THREADS)
        self._pool = ThreadPoolExecutor(self._threads, "oddframe-skim")
        self._passed: deque[_Group] = deque(maxlen=_REMEMBERED)
        self._samples: deque[_Group] = deque(maxlen=2)

    def marked(self, frames: Iterable[Coded]) -> Generator[Coded, None, None]:
        ahead: deque[_Group] = deque()
        with self._pool:
            for number, group in enumerate(_groups(frames)):
                group.sample = number % _SAMPLE_EVERY == 0
                if ahead and self._is_wanted(ahead[-1], group):
                    ahead[-1].wanted = True
                    self._look(ahead[-1])
                    self._look(group)
                if group.sample:
                    self._samples.append(group)
                ahead.append(group)
                while len(ahead) > (self._threads + 1 if group.sound else 0):
                    yield from self._pass_on(ahead)
            while ahead:
                yield from self._pass_on(ahead)

    def _is_wanted(self, group: _Group, following: _Group) -> bool:
        start, end = group.key.tick.seconds, following.key.tick.seconds
        near = self._spans.from_time(start).start < end
        if not (near and following.sound and self._can_probe(group)):
            return False
        return len(self._samples) < 2 or not all(map(self._is_restless, self._samples))

    def _can_probe(self, group: _Group) -> bool:
        return group.sound and bool(self._probes(group))

    def _is_restless(self, group: _Group) -> bool:
        if not self._can_probe(group):
            return False
        look = self._look(group).result()
        return look is None or look.restless

    def _probes(self, group: _Group) -> list[Coded]:
        if group.probes is None:
            group.probes = self._prober.probes(group.key, group.trailing)
        return group.probes

    def _look(self, group: _Group) -> Future[Look | None]:
        if group.look is None:
            # Any but a sample is looked at only near one that was calm.
            asked = group.key, self._probes(group), not group.sample
            group.look = self._pool.submit(self._prober.look, *asked)
        return group.look

    def _pass_on(self, ahead: deque[_Group]) -> list[Coded]:
        group = ahead.popleft()
        if group.wanted and self._is_still(group, ahead[0]):
            look = self._look(group).result()
            assert look
            group.still = StillSpan(look, ahead[0].key.tick.seconds)
            # After frames that were decoded, the decoder needs the key frame to finish them.
            own = [group.key] if self._passed and self._passed[-1].still else []
            for frame in [*own, *group.trailing, *ahead[0].leading]:
                frame.still = group.still
                group.still.ticks.append(frame.tick)
        self._passed.append(group)
        return group.frames

    def _is_still(self, group: _Group, following: _Group) -> bool:
        look = self._look(group).result()
        if not look or look.moved is None or (changed := self._between(group, following)) is None:
            return False
        changed = changed | look.moved
        earlier = (self._between(*pair) for pair in pairwise(self._passed))
        return not changed.any() or is_a_clock(changed, earlier)

    def _between(self, *groups: _Group) -> Flags | None:
        return self._prober.between(*(self._look(g).result() if g.sound else None for g in groups))


def _groups(frames: Iterable[Coded]) -> Iterator[_Group]:
    """One that is too long to hold back comes in parts, which are not `whole`."""
    held: list[Coded] = []
    size = 0
    for frame in frames:
        too_long = held and frame.tick.seconds - held[0].tick.seconds > _LONGEST_S
        if held and (frame.key or too_long or size > _MOST_BYTES):
            yield _Group(held, whole=frame.key)
            held, size = [], 0
        held.append(frame)
        size += frame.packet.size
    if held:
        yield _Group(held)
