"""The `oddframe` command. Commands import the library when they run, to keep `--help` quick."""

import io
import os
import sys
from typing import Annotated

import typer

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

app = typer.Typer(
    help="Learn what is normal for a fixed camera, and show what was not.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    learn.learn,
    scan.scan,
    search.search,
    find.find,
    mark.mark,
    export.export,
    serve.serve,
    info.info,
    evaluate.evaluate,
    benchmark.benchmark,
    teach.teach,
    analyse.analyse,
):
    app.command()(command)
app.command("list")(listing.list_footage)


def _say_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"oddframe {version('oddframe')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_say_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Our matrices are small, and idle BLAS threads would spin on the core that decoding needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _allow_many_files()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has a small code page, and a clip's name must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="oddframe")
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
