"""Fitting a calibration to held-out footage. Learning, refits, studies and `find` do it here."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddframe.detection.budget import BlockMaxima
from oddframe.detection.calibration import Calibration
from oddframe.detection.camera_state import usual_camera
from oddframe.detection.held_out import HeldOut
from oddframe.errors import FootageTooShort
from oddframe.predictors.base import Channel

LEAST_FRAMES = 10  # with evidence, for a channel to have a scale
# Times the typical value. A crowd keeps a channel high and steady, and no two crowds are alike.
LEAST_RATIO = 1.5
OUT_OF_REACH = 5  # so that a channel at its ceiling cannot tip another over the alarm


def calibrate(
    held_out: HeldOut,
    channels: Sequence[Channel],
    rate: float,
    budget: float,
    maxima: BlockMaxima | None = None,
) -> Calibration:
    """For a `budget` of false events a day, as far as the footage supports it.

    Where there was more held-out footage than `held_out` could keep, `maxima` covers all of it.
    """
    least = least_scales(held_out, channels, rate)
    fitted = (maxima or held_out.block_maxima(rate)).fitted(least, channels, budget)
    ceilings = {channel.name: channel.ceiling for channel in channels}
    everyday = fitted.rare >= [ceilings[name] for name in fitted.names]
    return replace(fitted, rare=np.where(everyday, OUT_OF_REACH * fitted.rare, fitted.rare))


def calibrate_by_percentile(
    footage: HeldOut, channels: Sequence[Channel], rate: float, percentile: float
) -> Calibration:
    """For footage that holds anomalies, whose peaks say nothing about what is normal."""
    least = least_scales(footage, channels, rate)
    # No alarm is set, so only the channels whose weak signs are everyday life need holding back.
    margins = {channel.name: channel.margin if channel.power > 1 else 1 for channel in channels}
    values = np.nan_to_num(footage.values(least.names, least.offsets))
    spread = np.percentile(values, percentile, axis=0) - least.typical
    rare = least.typical + spread * [margins[name] for name in least.names]
    return replace(least, rare=np.maximum(least.rare, rare))


def least_scales(held_out: HeldOut, channels: Sequence[Channel], rate: float) -> Calibration:
    """With each channel's rare value as low as it may ever be."""
    usable = _usable(held_out, channels)
    names = tuple(channel.name for channel in usable)
    offsets = held_out.no_offsets(names)
    values = held_out.values(names, offsets)
    values[0] = np.where(np.isnan(values).all(axis=0), 0, values[0])
    typical = np.nanmedian(values, axis=0)
    rare = np.maximum([channel.floor for channel in usable], LEAST_RATIO * typical + 1e-6)
    power = np.array([channel.power for channel in usable])
    on_grid = offsets.repeat(2, axis=1).repeat(2, axis=2)
    return Calibration(names, on_grid, typical, rare, power, 1, usual_camera(held_out.camera, rate))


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
