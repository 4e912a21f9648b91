"""`oddframe serve`"""

import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from oddframe.cli.options import AsJson
from oddframe.cli.terminal import say, say_json, tell
from oddframe.extras import require


def serve(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="Such as cameras.yaml.")],
    check: Annotated[
        bool, typer.Option("--check", help="Read the config, say what it asks for, and stop.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Watch live cameras or a recorder's folder, send alerts, and serve the review page."""
    require("live")
    from oddframe.live.alerts import destinations
    from oddframe.live.config import read_config
    from oddframe.live.logs import log_to_stderr

    settings = read_config(config)
    alerts = destinations(settings)
    cameras = {name: str(camera.source) for name, camera in settings.cameras.items()}
    cameras = {
        name: source for name, source in cameras.items() if not settings.cameras[name].folder
    }
    if check:
        from oddframe.live.cameras.folder import cameras_in

        for folder in settings.folders:
            cameras |= dict.fromkeys(cameras_in(folder, settings, cameras), str(folder))
        if as_json:
            say_json({"store": settings.store, "cameras": cameras, "alerts": alerts})
            return
        for name, source in cameras.items():
            say(f"Camera {name}: {source}")
        say(f"Alerts: {', '.join(alerts) or 'none'}\nStore: {settings.store}")
        return

    import cv2

    from oddframe.live.service import Service

    cv2.setNumThreads(1)  # Each camera has a thread already, and its pictures are small.
    log_to_stderr(settings)
    stops = signal.SIGINT, signal.SIGTERM
    for stop in stops:
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Service(settings) as service:
        tell(f"Review page: {service.url}  (Ctrl-C stops)")
        if not alerts:
            tell("No alerts are set up, so events show only there.")
        if as_json:
            cameras |= {
                name: "a recorder's folder" for name in service.cameras if name not in cameras
            }
            say_json({"url": service.url, "store": settings.store, "cameras": cameras})
            sys.stdout.flush()
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)
        for stop in stops:  # A second one does not wait for clips to be written.
            signal.signal(stop, signal.SIG_DFL)
        tell("Stopping.")
