"""The routes behind their guard, and what a failure looks like."""

from collections.abc import Mapping
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from oddframe.errors import OddframeError, UsageError
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.config import Config
from oddframe.live.store import Store
from oddframe.live.web import cameras_api, events_api, monitoring, pages, rendering, search, sign_in
from oddframe.live.web.guard import Guard, refusal
from oddframe.live.web.sessions import Sessions
from oddframe.live.web.site import Site


def create_app(config: Config, store: Store, cameras: Mapping[str, CameraStatus]) -> FastAPI:
    app = FastAPI(
        title="oddframe",
        version=version("oddframe"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # Both of these pages load their scripts from other sites.
        redoc_url=None,
    )
    app.state.site = Site(config, store, cameras)
    for part in cameras_api, events_api, monitoring, pages, rendering, search:
        app.include_router(part.router)
    if config.password:
        password = config.password.get_secret_value()
        app.state.sessions = Sessions(password, store)
        app.include_router(sign_in.router)
    admit = sign_in.admit if config.password else None
    app.add_middleware(Guard, names=config.hosts, url=config.url, admit=admit)
    for kind in HTTPException, RequestValidationError, ValidationError, OddframeError:
        app.add_exception_handler(kind, _failure)
    return app


def _failure(request: Request, error: Exception) -> Response:
    site: Site = request.app.state.site
    headers = None
    if isinstance(error, HTTPException):
        status, reason, headers = error.status_code, error.detail, dict(error.headers or {})
    elif isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"] if part not in ("body", "query"))
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "json_invalid" or not key:
            key, cause = "body", "send a JSON object, with Content-Type: application/json"
        status, reason = 422, f"{key}: {cause}."
    else:
        status, reason = 409 if isinstance(error, UsageError) else 503, str(error)
    reason = site.config.redacted(reason)
    if "text/html" in request.headers.get("accept", ""):
        return rendering.page("failure", status, site=site, reason=reason)
    return refusal(status, reason, headers)
