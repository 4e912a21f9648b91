"""Fitting a calibration to held-out footage. Learning, refits, studies and `find` do it here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.detection.budget import BlockMaxima
from oddframe.detection.calibration import Calibration, blend
from oddframe.detection.camera_state import usual_camera
from oddframe.detection.held_out import HeldOut
from oddframe.errors import FootageTooShort
from oddframe.predictors.base import Channel

RARE_PERCENTILE = 99.9
LEAST_FRAMES = 10  # with evidence, for a channel to have a scale
HALF_TRUSTED_S = 1800  # of held-out footage
OUTLIER_BLOCK_S = 10.0
WELL_CLEAR = 1.4  # times the next highest block, for one to be taken as not normal


class Fit(NamedTuple):
    calibration: Calibration
    outliers: Flags  # the frames that were left out, because they were plainly not normal


def calibrate(
    held_out: HeldOut,
    channels: Sequence[Channel],
    rate: float,
    *,
    maxima: BlockMaxima | None = None,
    budget: float = 0.0,
    percentile: float | None = None,
    out_of_s: float = 0.0,
) -> Fit:
    """A channel's rare value is at least its `percentile` in `held_out`.

    Without `maxima`, the alarm is the top of the held-out scores. With them, `held_out` is only a
    sample, and they raise the rare values and the alarm to meet a `budget` of false events a day.
    They cover more footage, so by default they alone say what is rare. `out_of_s` is the length of
    the footage that a sample stands for, while its block maxima are still to be found.
    """
    usable = _usable(held_out, channels)
    names = tuple(channel.name for channel in usable)
    floors = np.array([channel.floor for channel in usable])
    margins = np.array([channel.margin for channel in usable])
    # Minutes say little about what is rare at each place, or about what is still to come.
    held_s = max(len(held_out.rows) / rate, maxima.seconds if maxima else out_of_s)
    trust = held_s / (held_s + HALF_TRUSTED_S)
    offsets = trust * _offsets(held_out, usable, held_out.rows)
    values = held_out.values(names, offsets)
    outliers = _outliers(held_out, values, floors, rate)
    if outliers.any():
        offsets = trust * _offsets(held_out, usable, held_out.rows[~outliers])
        values = held_out.values(names, offsets)[~outliers]
    values[0] = np.where(np.isnan(values).all(axis=0), 0, values[0])
    percentile = percentile or (50 if maxima else RARE_PERCENTILE)
    typical, rare = np.nanpercentile(values, [50, percentile], axis=0)
    rare = np.maximum.reduce([rare * (trust + (1 - trust) * margins), floors, 1.1 * typical + 1e-6])
    power = np.array([channel.power for channel in usable]) + 2 * (1 - trust) * (margins > 1)
    on_grid = offsets.repeat(2, axis=1).repeat(2, axis=2)
    camera = usual_camera(held_out.camera[~outliers], rate)
    scaled = Calibration(names, on_grid, typical, rare, power, 1, camera)
    if maxima:
        return Fit(maxima.fitted(scaled, channels, budget), outliers)
    return Fit(replace(scaled, alarm=max(1.0, float(blend(scaled.levels(values)).max()))), outliers)


def _usable(held_out: HeldOut, channels: Sequence[Channel]) -> list[Channel]:
    present = (~np.isnan(held_out.places[:, :, 0, 0]))[held_out.rows].sum(axis=0)
    measured = [c for c in channels if present[held_out.names.index(c.name)] >= LEAST_FRAMES]
    if not measured:
        raise FootageTooShort(
            "No held-out segment was long enough to set the alarm level; "
            "add longer recordings from this camera."
        )
    # One that needs longer segments than there were still has its floor to go by.
    return [c for c in channels if c in measured or (c.floor and not c.optional)]


def _offsets(held_out: HeldOut, channels: Sequence[Channel], rows: Array) -> Array:
    sample = rows[:: 1 + len(rows) // 4000]
    offsets = np.zeros((len(channels), *held_out.places.shape[2:]), np.float32)
    for position, channel in enumerate(channels):
        maps = held_out.places[sample, held_out.names.index(channel.name)].astype(np.float32)
        maps = maps[~np.isnan(maps[:, 0, 0])]
        if channel.offset_share and len(maps):
            offsets[position] = channel.offset_share * np.percentile(maps, 99, axis=0)
    return offsets


def _outliers(held_out: HeldOut, values: Array, floors: Array, rate: float) -> Flags:
    """The few blocks that stand well clear of all the rest on some channel."""
    blocks = [
        block
        for frames in held_out.frames_by_segment()
        for block in np.array_split(frames, max(1, round(len(frames) / rate / OUTLIER_BLOCK_S)))
    ]
    peaks = np.array([np.nan_to_num(values[frames]).max(axis=0) for frames in blocks])
    most = min(2 + len(blocks) // 50, len(blocks) // 3)
    segments, dropped = held_out.segments, np.zeros(len(values), bool)
    for column, floor in zip(peaks.T, floors, strict=True):
        order = np.argsort(-column)[: most + 1]
        top = column[order]
        gaps = np.flatnonzero(top[:-1] > WELL_CLEAR * np.maximum(top[1:], floor))
        for block in order[: gaps.max(initial=-1) + 1]:
            # Its neighbours hold its beginning and its end.
            for frames in blocks[max(0, block - 1) : block + 2]:
                dropped[frames] |= segments[frames] == segments[blocks[block][0]]
    return dropped if dropped.mean() < 0.5 else np.zeros_like(dropped)
