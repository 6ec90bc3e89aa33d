"""The `mots` command."""

import atexit
import gc
import os
import signal
import sys
import warnings
from typing import Annotated

import typer

from mots_cli.cli import (
    augment_preview,
    build_db,
    convert,
    evaluate,
    export,
    label,
    render,
    sample,
    sort_track,
    track,
    train,
    tune,
)
from mots_cli.cli.terminal import say
from mots_cli.core.errors import MotsError, MotsWarning, describe_system_error

app = typer.Typer(
    help="Multi-object tracking and segmentation: a mask and a lasting id for every car and person in a video.",
    epilog="Example: mots sample demo && mots track demo/images -o demo/tracks && mots evaluate demo demo/tracks",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    track.track,
    sort_track.sort_track,
    evaluate.evaluate,
    build_db.build_db,
    augment_preview.augment_preview,
    train.train,
    sample.sample,
    label.label,
    tune.tune,
    render.render,
    convert.convert,
    export.export,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"mots {version('mots')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Our matrices are tiny, and an idle BLAS thread pool would only spin on cores that have work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Virtual machines are slow to hand out huge pages, and our arrays are too short-lived to repay that.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    # Failures are raised with the file's name, and OpenCV's own log lines would only repeat them.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # Imports make many objects and no garbage, and a last collection at exit frees nothing that matters.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Unwinding, rather than dying at once, removes partial outputs.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.simplefilter("always", MotsWarning)
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    try:
        try:
            app(prog_name="mots")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except MotsError as error:
        _fail(str(error))
    except OSError as error:
        _fail(describe_system_error(error))


def _fail(message: str) -> None:
    for line in message.splitlines():
        say(f"error: {line}")
    sys.exit(2)
