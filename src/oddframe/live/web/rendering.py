"""Templates and the files that they refer to."""

from functools import cache
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from oddframe.report.templates import templates

router = APIRouter(include_in_schema=False)

_KINDS = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

_templates = templates(
    ChoiceLoader(
        [PackageLoader("oddframe.live.web"), PackageLoader("oddframe.searching", "assets")]
    )
)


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
        for file in (*own, *shared, files("oddframe.searching") / "assets" / "search.css")
        if file.name.rpartition(".")[2] in _KINDS
    }
