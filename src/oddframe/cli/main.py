"""The `oddframe` command. Commands import the library when they run, to keep `--help` quick."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Iterable
from typing import Annotated

import typer

from oddframe.allocator import reuse_freed_memory
from oddframe.cli import (
    analyse,
    benchmark,
    demo,
    evaluate,
    export,
    find,
    info,
    learn,
    listing,
    mark,
    scan,
    search,
    serve,
    teach,
)
from oddframe.cli.terminal import say, tell
from oddframe.errors import OddframeError, UsageError

_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.demo,
    "learn": learn.learn,
    "scan": scan.scan,
    "search": search.search,
    "find": find.find,
    "mark": mark.mark,
    "export": export.export,
    "serve": serve.serve,
    "info": info.info,
    "evaluate": evaluate.evaluate,
    "benchmark": benchmark.benchmark,
    "teach": teach.teach,
    "analyse": analyse.analyse,
    "list": listing.list_footage,
}


def _say_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"oddframe {version('oddframe')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_say_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def _app(names: Iterable[str]) -> typer.Typer:
    made = typer.Typer(
        callback=_options,
        help="Learn what is normal for a fixed camera, and show what was not.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in names:
        made.command(name)(_COMMANDS[name])
    return made


app = _app(_COMMANDS)


def main() -> None:
    # Typer would work out every command's options, which takes as long as a search.
    named = _COMMANDS.keys() & sys.argv[1:2]
    if "search" in named:  # It is mostly imports, which leave no garbage, and it ends soon.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    # Our matrices are small, and idle BLAS threads would spin on the core that decoding needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    reuse_freed_memory()
    _allow_many_files()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has a small code page, and a clip's name must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        (_app(named) if named else app)(prog_name="oddframe")
    except OddframeError as error:
        tell(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        tell(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(1)


def _allow_many_files() -> None:
    """A scan with maps holds two files open for each clip."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        # macOS calls its limit infinite, and refuses more than this.
        most = max(soft, min(hard, 10_240)) if sys.platform == "darwin" else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
