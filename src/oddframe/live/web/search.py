"""Searching the store's tracks and scenes: the page, and the same in the API."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Self
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field, model_validator

from oddframe.errors import UsageError
from oddframe.footage.clock import DAY_S
from oddframe.live.alerts.messages import moment
from oddframe.live.store import StoredTrack
from oddframe.live.web.rendering import page
from oddframe.live.web.site import Here, Site
from oddframe.predictors.kinds import KINDS
from oddframe.report import wording
from oddframe.searching import query as queries
from oddframe.searching.cards import ChangeCard, TrackCard
from oddframe.searching.changes import (
    Difference,
    Scene,
    check_for_changes,
    context_s,
    differences_in,
)

router = APIRouter()

ON_A_PAGE, MOST_FOUND = 60, 10_000


class Search(BaseModel):
    """As the options of `oddframe search`, but `like` is a track's id."""

    camera: str | None = None
    since: str | None = None
    until: str | None = None
    hours: str | None = None
    area: str | None = None
    kind: str | None = None
    stayed: str | None = None
    like: str | None = None
    limit: int = Field(default=ON_A_PAGE, ge=1, le=MOST_FOUND)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, object]) -> dict[str, object]:
        return {key: value for key, value in given.items() if str(value).strip()}

    def query(self, site: Site) -> queries.Query:
        """Raises UsageError."""
        asked = self.model_dump(exclude={"like", "limit", "changes"})
        query = queries.Query.parse(site.config.timezone, **asked)
        if query.camera and query.camera not in site.cameras:
            raise UsageError(f"There is no such camera, only {', '.join(site.cameras)}.")
        return query


class PageSearch(Search):
    changes: bool = False

    def link(self, **other: object) -> str:
        chosen = self.model_dump(exclude_defaults=True) | other
        return f"/search?{urlencode({key: value for key, value in chosen.items() if value})}"


class TrackJson(BaseModel):
    track: str
    kind: str
    camera: str
    start_time: datetime
    end_time: datetime
    thumbnail_url: str | None

    @classmethod
    def of(cls, track: StoredTrack, site: Site) -> Self:
        return cls(
            track=track.id,
            kind=track.kind,
            camera=track.camera,
            start_time=moment(track.start, site.config.timezone),
            end_time=moment(track.end, site.config.timezone),
            thumbnail_url=_thumbnail_url(track) or None,
        )


class ChangeJson(BaseModel):
    change: str
    camera: str
    start_time: datetime = Field(description="When the place was last seen as before")
    end_time: datetime = Field(description="When it was first seen as after")
    box: tuple[float, float, float, float]
    confirmed: bool = Field(description="False until it is known to have lasted")
    before_url: str
    after_url: str
    tracks: list[TrackJson]


_Found = tuple[str, Difference, list[StoredTrack]]  # with its camera, and who was there


@router.get("/api/tracks")
def list_tracks(site: Here, search: Annotated[Search, Query()]) -> list[TrackJson]:
    """The latest first, or with `like` the most alike."""
    try:
        return [TrackJson.of(track, site) for track in _tracks(site, search, search.limit)]
    except UsageError as error:
        raise HTTPException(422, _in_the_page_s_words(error)) from None


@router.get("/api/changes")
def list_changes(site: Here, search: Annotated[Search, Query()]) -> list[ChangeJson]:
    """When the `area` changed for good, the latest first. Without `since`, within a day."""
    try:
        found = _changes(site, search)[: search.limit]
    except UsageError as error:
        raise HTTPException(422, _in_the_page_s_words(error)) from None
    return [
        ChangeJson(
            change=one.what,
            camera=camera,
            start_time=moment(one.start, site.config.timezone),
            end_time=moment(one.end, site.config.timezone),
            box=one.box,
            confirmed=one.confirmed,
            before_url=_scene_url(camera, one.before),
            after_url=_scene_url(camera, one.after),
            tracks=[TrackJson.of(track, site) for track in tracks],
        )
        for camera, one, tracks in found
    ]


@router.get("/api/tracks/{track_id}/thumbnail.jpg", response_class=Response)
def get_thumbnail(site: Here, track_id: str) -> Response:
    return _jpeg(site.store.photos.thumbnail(track_id))


@router.get("/api/cameras/{name}/scene.jpg", response_class=Response)
def get_scene(site: Here, name: str, at: Annotated[float, Query(ge=0, lt=1e10)]) -> Response:
    """`at` is as a change's `before_url` and `after_url` have it."""
    return _jpeg(site.store.photos.scene(name, at))


@router.get("/search", include_in_schema=False)
def search_page(site: Here, search: Annotated[PageSearch, Query()]) -> Response:
    if len(site.cameras) == 1 and not search.camera:
        search.camera = next(iter(site.cameras))
    tracks, changes, area, problem = list[StoredTrack](), list[_Found](), None, ""
    try:
        area = search.query(site).area
        if search.changes:
            changes = _changes(site, search)
        else:
            tracks = _tracks(site, search, search.limit + 1)
    except UsageError as error:
        problem = _in_the_page_s_words(error)
    more = max(len(tracks), len(changes)) > search.limit and search.limit < MOST_FOUND
    return page(
        "search",
        422 if problem else 200,
        site=site,
        search=search,
        kinds=KINDS[1:],
        camera=site.cameras.get(search.camera or ""),
        corners=area and area.corners,
        problem=problem,
        tracks=_track_cards(site, search, tracks[: search.limit]),
        changes=[_change_card(site, search, *found) for found in changes[: search.limit]],
        more=more and search.link(limit=min(4 * search.limit, MOST_FOUND)),
    )


def _tracks(site: Site, search: Search, limit: int) -> list[StoredTrack]:
    query = search.query(site)
    return site.store.tracks.search(query, site.config.timezone, limit, search.like)


def _changes(site: Site, search: Search) -> list[_Found]:
    query, store, zone = search.query(site), site.store, site.config.timezone
    check_for_changes(query)
    if not math.isfinite(query.since):
        query = replace(query, since=min(query.until, time.time()) - DAY_S)
    span = query.since - context_s(query), query.until + context_s(query)
    found = [
        (camera, one, store.tracks.search(one.witnesses(camera), zone, MOST_FOUND)[::-1])
        for camera in ([query.camera] if query.camera else site.cameras)
        for one in differences_in(store.photos.scenes(camera, *span), query, zone)
    ]
    if query.kinds:
        found = [one for one in found if any(track.kind in query.kinds for track in one[2])]
    return sorted(found, key=lambda one: -one[1].end)


def _track_cards(site: Site, search: PageSearch, tracks: Sequence[StoredTrack]) -> list[TrackCard]:
    cards = []
    for track in tracks:
        # The latest event that began before the track ended; a camera has one at a time.
        events = site.store.events(track.camera, until=track.end, limit=1)
        event = next((f"/events/{e.id}" for e in events if e.end >= track.start), "")
        alike = search.link(like=track.id, changes=None, area=None, limit=None, stayed=None)
        when = wording.clock(site.local(track.start), site.config.timezone)
        cards.append(
            TrackCard(
                track.kind.capitalize(), when, track.camera, track.end - track.start,
                _thumbnail_url(track), event=event, alike=alike if track.appearance else "",
            )
        )  # fmt: skip
    return cards


def _change_card(
    site: Site, search: PageSearch, camera: str, one: Difference, tracks: list[StoredTrack]
) -> ChangeCard:
    when = wording.clock_span(site.local(one.start), site.local(one.end), site.config.timezone)
    pictures = _scene_url(camera, one.before), _scene_url(camera, one.after)
    cards = _track_cards(site, search, tracks[: ChangeCard.MOST_TRACKS])
    return ChangeCard(one.what, when, camera, one.box, one.confirmed, *pictures, cards)


def _thumbnail_url(track: StoredTrack) -> str:
    return f"/api/tracks/{quote(track.id)}/thumbnail.jpg" if track.appearance else ""


def _scene_url(camera: str, scene: Scene) -> str:
    return f"/api/cameras/{quote(camera)}/scene.jpg?at={scene.time!r}"


def _jpeg(picture: bytes | None) -> Response:
    if picture is None:
        raise HTTPException(404, "There is no such picture; retention may have removed it.")
    return Response(picture, media_type="image/jpeg")


def _in_the_page_s_words(error: UsageError) -> str:
    """Its fields have the names of the command's options."""
    words = re.sub(r"--(since|until|hours|area|kind|stayed)\b", r"\1", str(error))
    return words[:1].upper() + words[1:]
