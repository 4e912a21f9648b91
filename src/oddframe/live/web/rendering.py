"""Templates and the files that they refer to."""

from functools import cache
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from oddframe.report import wording

router = APIRouter(include_in_schema=False)

_KINDS = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

_templates = Environment(
    loader=PackageLoader("oddframe.live.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(counted=wording.counted, duration=wording.duration)


def page(name: str, status: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(f"{name}.html.j2").render(values), status)


@router.get("/assets/{name}")
async def asset(name: str) -> Response:
    if name not in _assets():
        raise HTTPException(404)
    return Response(_assets()[name], media_type=_KINDS[name.rpartition(".")[2]])


@cache
def _assets() -> dict[str, bytes]:
    own = (files("oddframe.live.web") / "assets").iterdir()
    shared = (files("oddframe.report") / "assets" / name for name in ("report.css", "grid.js"))
    return {
        file.name: file.read_bytes()
        for file in (*own, *shared)
        if file.name.rpartition(".")[2] in _KINDS
    }
