"""How a camera's picture normally is, against which trouble with the camera is told."""

import numpy as np

from oddframe.arrays import Array, Flags

MEASURES = ("view.detail", "view.sharpness", "view.flicker")
NO_FLICKER = 0.02  # grey levels from frame to frame; a live sensor's noise alone is more


def usual_camera(measures: Array, rate: float) -> dict[str, float]:
    """The worst that the camera was in normal footage, from (frames, MEASURES)."""
    detail, sharpness, flicker = measures.astype(np.float32).T
    measured = np.isfinite(flicker)
    return {
        "detail": float(np.percentile(detail, 1)),
        "sharpness": float(np.percentile(sharpness, 1)),
        "stopped_share": float(stopped(flicker, rate)[measured].sum() / max(measured.sum(), 1)),
    }


def stopped_reach(rate: float) -> int:
    """How many rows on either side say whether the picture has stopped."""
    return max(2, round(rate))


def stopped(flicker: Array, rate: float) -> Flags:
    """A frozen picture still twitches at each key frame, but does nothing else."""
    reach = stopped_reach(rate)
    flat = np.pad(flicker < NO_FLICKER, reach, mode="edge")
    share = np.convolve(flat, np.ones(2 * reach + 1) / (2 * reach + 1), mode="valid")
    return (share >= 0.75) | (flicker < NO_FLICKER) & (share >= 0.5)
