"""The `oddframe` command. Commands import the library when they run, to keep `--help` quick."""

import os
import sys

import typer

from oddframe.cli import analyse, benchmark, demo, evaluate, find, info, learn, scan, teach
from oddframe.cli.terminal import tell
from oddframe.errors import OddframeError, UsageError

app = typer.Typer(
    help="Learn what is normal for a fixed camera, and show what was not.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    learn.learn,
    scan.scan,
    find.find,
    info.info,
    evaluate.evaluate,
    benchmark.benchmark,
    teach.teach,
    analyse.analyse,
):
    app.command()(command)


def main() -> None:
    # Our matrices are small, and idle BLAS threads would spin on the core that decoding needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.platform == "linux":  # A scan with maps holds two files open for each clip.
        import resource

        resource.setrlimit(
            resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2
        )
    try:
        app(prog_name="oddframe")
    except OddframeError as error:
        tell(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        tell(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(1)
