"""How high normal footage goes: its peaks, their fitted tail, and a prior while they are few."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.detection.calibration import STAYS_S, Calibration, blend
from oddframe.footage.clock import DAY_S
from oddframe.predictors.base import Channel

# Each such part of an event counts as one, since an event of an hour is not a quiet day.
BLOCK_S = 180
LEAST_BLOCKS, MOST_BLOCKS = 12, 20_000  # Short footage has shorter blocks.
TRUSTED_S = 3600  # of held-out footage, for its own tail to replace the prior
TAILS = 3, 8  # how many peaks a tail is fitted to, where fewer are expected above the alarm
# The footage must be long enough for this many false events, or the tail is only guessed at.
LEAST_EXPECTED = 0.4
CHANNEL_SHARE = 1 / 6  # of the budget; about that many channels have peaks above their floors
ONE_OFF = 2  # times as high as on any other occasion, for a peak to be taken as not normal


def seconds_to_support(budget: float) -> float:
    """Of held-out footage."""
    return max(LEAST_EXPECTED * DAY_S / budget, (max(TAILS) + 1) * BLOCK_S)


def supported_rate(budget: float, held_out_s: float) -> float:
    """False events a day: the budget, or else one in as much footage again as was held out."""
    return budget if held_out_s >= seconds_to_support(budget) else DAY_S / held_out_s


@dataclass(frozen=True)
class BlockMaxima:
    """The peaks of held-out footage: a row for each block."""

    names: tuple[str, ...]
    peaks: Array  # (blocks, channels, channels): for each channel, all values where it peaked
    occasions: Array
    starts: Array  # in the recording's time
    lengths: Array

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        seconds: Array,
        values: Array,
        rate: float,
        occasion: int,
        block_s: float = BLOCK_S,
    ) -> "BlockMaxima":
        """From the (frames, channels) of one unbroken segment."""
        # Only what stays up for long enough starts an event.
        frames = np.arange(len(seconds))
        lasts = np.searchsorted(seconds, seconds + STAYS_S - 1 / rate - 1e-3).clip(
            frames, frames[-1]
        )
        steps = range((lasts - frames).max() + 1)
        held = np.min([values[np.minimum(frames + step, lasts)] for step in steps], axis=0)
        length_s = seconds[-1] - seconds[0] + 1 / rate
        count = min(max(1, round(length_s / block_s)), len(frames))
        blocks = np.array_split(frames, count)
        return cls(
            tuple(names),
            np.array(
                [
                    held[rows[np.nan_to_num(held[rows], nan=-np.inf).argmax(axis=0)]]
                    for rows in blocks
                ]
            ),
            np.full(count, occasion),
            seconds[[rows[0] for rows in blocks]],
            np.full(count, length_s / count),
        )

    @classmethod
    def joined(cls, all_maxima: Sequence["BlockMaxima"]) -> "BlockMaxima":
        """The first MOST_BLOCKS of their blocks."""
        columns = [
            np.concatenate([getattr(maxima, name) for maxima in all_maxima])[:MOST_BLOCKS]
            for name in ("peaks", "occasions", "starts", "lengths")
        ]
        return cls(all_maxima[0].names, *columns)

    @property
    def seconds(self) -> float:
        return float(self.lengths.sum())

    def only(self, kept: Flags) -> "BlockMaxima":
        columns = self.peaks, self.occasions, self.starts, self.lengths
        return BlockMaxima(self.names, *(column[kept] for column in columns))

    def scores(self, calibration: Calibration) -> Array:
        """Each block's highest blend of levels."""
        values = self.peaks[..., [self.names.index(name) for name in calibration.names]]
        return blend(calibration.levels(values)).max(axis=1)

    def one_offs(self, channels: Sequence[Channel]) -> Flags:
        """The blocks of one occasion that stand well clear of the rest. What recurs is normal."""
        dropped = np.zeros(len(self.peaks), bool)
        if len(np.unique(self.occasions)) >= 3:
            for channel in channels:
                own = np.nan_to_num(self._own(channel.name))
                elsewhere = own[self.occasions != self.occasions[own.argmax()]]
                dropped |= own > max(ONE_OFF * elsewhere.max(), channel.floor, 1e-6)
        return dropped if dropped.mean() < 0.5 else np.zeros_like(dropped)

    def fitted(
        self, calibration: Calibration, channels: Sequence[Channel], budget: float
    ) -> Calibration:
        """The calibration, raised until these blocks promise no more than the budget.

        Each channel is raised by itself first, or one with a long tail would deafen the others.
        """
        kept, held_s = ~self.one_offs(channels), self.seconds
        expected = supported_rate(budget, held_s) * held_s / DAY_S
        trust = min(1.0, held_s / TRUSTED_S)
        by_name, rare = {channel.name: channel for channel in channels}, []
        for name, typical in zip(calibration.names, calibration.typical, strict=True):
            # One that an extension added, as `hour` on the second day, has fewer blocks.
            judged = kept & ~np.isnan(self._own(name))
            if not judged.any():
                rare.append(0.0)
                continue
            peaks, share = self._own(name)[judged], self.lengths[judged].sum() / held_s
            usual = max(typical, by_name[name].usual)
            prior = usual + by_name[name].margin * max(_recurring(peaks) - usual, 0)
            tail = _tail_level(peaks, CHANNEL_SHARE * share * expected)
            rare.append(trust * tail + (1 - trust) * prior)
        raised = replace(calibration, rare=np.maximum(calibration.rare, rare))
        scores = self.scores(raised)[kept]
        alarm = trust * _tail_level(scores, expected) + (1 - trust) * _recurring(scores)
        return replace(raised, alarm=max(1.0, alarm))

    def above_what_recurs(self, calibration: Calibration, headroom: float) -> Calibration:
        """For footage that goes on being new, to which no tail can be fitted."""
        if len(self.peaks) < LEAST_BLOCKS / 2:
            return calibration
        recurring = [_recurring(np.nan_to_num(self._own(name))) for name in calibration.names]
        return replace(
            calibration, rare=np.maximum(calibration.rare, headroom * np.array(recurring))
        )

    def _own(self, name: str) -> Array:
        channel = self.names.index(name)
        return self.peaks[:, channel, channel]


def _recurring(peaks: Array) -> float:
    """The highest apart from the top one and its neighbours, so that no one stroll decides."""
    top = int(peaks.argmax())
    others = np.delete(peaks, np.s_[max(0, top - 1) : top + 2])
    return float(others.max() if 2 * len(others) >= len(peaks) else peaks[top])


def _tail_level(peaks: Array, expected: float) -> float:
    """What `expected` of as many peaks again will exceed, if their tail is exponential.

    A tail often grows longer towards its end, so the more cautious of two fits holds.
    """
    ordered = np.sort(peaks)[::-1]
    levels = [ordered[-1]]
    for least in TAILS:
        count = min(max(least, math.ceil(least * expected)), len(ordered) - 1)
        if count > expected:
            excess = np.mean(ordered[:count] - ordered[count])
            levels.append(ordered[count] + excess * math.log(count / expected))
    return float(max(levels))
