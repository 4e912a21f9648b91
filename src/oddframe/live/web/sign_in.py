"""The door of a server that has a password."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from oddframe.live.web.guard import refusal
from oddframe.live.web.rendering import page
from oddframe.live.web.sessions import LASTS_S, Sessions, TooManyGuesses

router = APIRouter(include_in_schema=False)

_OPEN = re.compile(r"/healthz|/sign-in|/sign-out|/assets/[\w.]+")
_OWN_PAGE = re.compile(r"/(\w[\w/?&=%-]*)?")  # not //host or /\host, which lead elsewhere


def admit(request: Request) -> Response | None:
    """The answer for a request that lacks the password."""
    sessions: Sessions = request.app.state.sessions
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    try:
        if _OPEN.fullmatch(path) or sessions.knows(request):
            return None
    except TooManyGuesses as error:
        return refusal(429, str(error))
    if "text/html" in request.headers.get("accept", ""):
        return _form(401, f"{path}?{query}".rstrip("?"))
    # Not Basic, or any site could make the browser ask for the password.
    advice = "Sign in, or send the password as `Authorization: Bearer PASSWORD`."
    return refusal(401, advice, {"WWW-Authenticate": "Bearer"})


@router.get("/sign-in")
def show_form() -> Response:
    return _form(200, "/")


@router.post("/sign-in")
async def sign_in(
    request: Request, password: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    sessions: Sessions = request.app.state.sessions
    try:
        if not sessions.is_password(password.encode(), request):
            return _form(401, then, "That is not the password.")
    except TooManyGuesses as error:
        return _form(429, then, str(error))
    answer = RedirectResponse(then if _OWN_PAGE.fullmatch(then) else "/", 303)
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    token = await run_in_threadpool(sessions.begin, request)
    # Lax, so that the link in an alert opens its event.
    answer.set_cookie(sessions.cookie, token, LASTS_S, secure=secure, httponly=True, samesite="lax")
    return answer


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    sessions: Sessions = request.app.state.sessions
    sessions.end(request)
    answer = RedirectResponse("/sign-in", 303)
    answer.delete_cookie(sessions.cookie)
    return answer


def _form(status: int, then: str, problem: str = "") -> Response:
    return page("sign_in", status, then=then, problem=problem)
