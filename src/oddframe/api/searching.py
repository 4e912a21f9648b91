"""Searching a scan for what moved, and for what changed."""

from pathlib import Path
from typing import Unpack

from oddframe.api.inputs import Location
from oddframe.progress import SILENT, Progress
from oddframe.results.scan import Scan
from oddframe.searching.page import write_page
from oddframe.searching.query import Asked
from oddframe.searching.scan_changes import Change, changes_in
from oddframe.searching.scans import Matches, Searchable


def search(
    scan: Scan | Location,
    *,
    like: int | None = None,
    limit: int | None = None,
    out: Location | None = None,
    progress: Progress = SILENT,
    **asked: Unpack[Asked],
) -> Matches:
    """The tracks of a scan, or of its folder, that fit all that is asked. It reads no footage.

    They are in the order of the footage, or with `like` by how much they look like that track.
    With `out`, also writes a page of thumbnails with clips.
    """
    source = Searchable(scan, progress)
    query = source.parse(**asked)
    found = source.tracks(query, like, limit)
    if out is not None:
        write_page(source, query, found, Path(out), progress, like)
    return found


def changes(
    scan: Scan | Location,
    *,
    out: Location | None = None,
    progress: Progress = SILENT,
    **asked: Unpack[Asked],
) -> list[Change]:
    """When the `area` changed and then `stayed` so, by default for 30 s."""
    source = Searchable(scan, progress)
    query = source.parse(**asked)
    found = changes_in(source, query)
    if out is not None:
        write_page(source, query, found, Path(out), progress)
    return found
