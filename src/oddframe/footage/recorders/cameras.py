"""Telling the clips of an archive's cameras apart."""

from collections.abc import Iterable

from oddframe.errors import UsageError
from oddframe.footage.clips import Clip


def by_camera(clips: Iterable[Clip]) -> dict[str, list[Clip]]:
    """In the order of the clips. Those whose path names no camera are under ""."""
    cameras: dict[str, list[Clip]] = {}
    for clip in clips:
        cameras.setdefault(clip.camera, []).append(clip)
    return cameras


def one_camera(clips: Iterable[Clip], way_out: str = "") -> str:
    """The camera of all these clips, or "". Several are refused, with `way_out` as a choice."""
    named = {camera: own for camera, own in by_camera(clips).items() if camera}
    if len(named) > 1:
        listed = ", ".join(
            f"{camera} ({len(own):,} file{'s' * (len(own) > 1)})" for camera, own in named.items()
        )
        raise UsageError(
            f"The footage is from {len(named)} cameras: {listed}; "
            f"choose one with --camera{f', or {way_out}' if way_out else ''}."
        )
    return next(iter(named), "")
