"""Health and Prometheus metrics."""

import shutil
import time
from collections.abc import Callable, Iterator
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from oddframe.live.cameras.status import CameraStatus, State
from oddframe.live.store import StoreError
from oddframe.live.web.cameras_api import list_destinations
from oddframe.live.web.site import Here, Site

router = APIRouter()

_Measures = dict[str, tuple[str, Callable[[CameraStatus], float | None]]]
_COUNTERS: _Measures = {
    "frames": ("Frames chosen for analysis", lambda c: c.frames),
    "frames_dropped": ("Frames dropped because analysis was behind", lambda c: c.dropped),
    "frames_damaged": ("Frames left out as damaged", lambda c: c.damaged),
    "reconnects": ("Times that the camera was connected again", lambda c: c.reconnects),
    "events": ("Events raised", lambda c: c.events),
}
_GAUGES: _Measures = {
    "score": ("The latest score", lambda c: c.score if c.state == "watching" else None),
    "lag_seconds": ("From a frame's arrival to its analysis", lambda c: c.lag_s),
    "last_frame_timestamp_seconds": ("When the latest frame came", lambda c: c.seen_at),
    "learning_progress_ratio": ("How far the first model is", lambda c: c.progress),
}


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
def health(site: Here) -> Response:
    """It needs no password, so it names nothing. Only what a restart might mend is a failure."""
    try:
        failing = any(destination.error for destination in list_destinations(site))
        failed = site.store.database.damaged
    except StoreError:
        failed = True
    if failed:
        return JSONResponse({"status": "failed"}, 503)
    offline = any(camera.state == "offline" for camera in site.cameras.values())
    return JSONResponse({"status": "degraded" if failing or offline else "ok"})


@router.get("/metrics", response_class=Response)
def metrics(site: Here) -> Response:
    registry = CollectorRegistry()
    registry.register(_Collector(site))
    ProcessCollector(registry=registry)
    return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")


class _Collector:
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        yield from self._of_cameras()
        yield from self._of_alerts()
        free = shutil.disk_usage(self._site.store.folder).free
        yield GaugeMetricFamily("oddframe_store_free_bytes", "Room on the store's disk", free)

    def _of_cameras(self) -> Iterator[Metric]:
        cameras = self._site.cameras
        for family, measures in (CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES):
            for name, (meaning, read) in measures.items():
                metric = family(f"oddframe_{name}", meaning, labels=["camera"])
                for camera, status in cameras.items():
                    if (value := read(status)) is not None:
                        metric.add_metric([camera], value)
                yield metric
        states = GaugeMetricFamily(
            "oddframe_camera_state", "1 for the present state", labels=["camera", "state"]
        )
        for camera, status in cameras.items():
            for state in get_args(State):
                states.add_metric([camera, state], status.state == state)
        yield states

    def _of_alerts(self) -> Iterator[Metric]:
        waiting = GaugeMetricFamily(
            "oddframe_alerts_waiting", "Alerts in the outbox", labels=["destination"]
        )
        delay = GaugeMetricFamily(
            "oddframe_alert_delay_seconds", "Age of the oldest that waits", labels=["destination"]
        )
        failing = GaugeMetricFamily(
            "oddframe_destination_failing", "1 while it takes no alerts", labels=["destination"]
        )
        for found in list_destinations(self._site):
            failing.add_metric([found.name], bool(found.error))
            waiting.add_metric([found.name], found.waiting)
            age_s = time.time() - found.oldest.timestamp() if found.oldest else 0.0
            delay.add_metric([found.name], age_s)
        yield from (failing, waiting, delay)
