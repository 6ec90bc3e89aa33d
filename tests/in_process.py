"""Running the command inside the test's own process, which is many times quicker than starting it."""

import io
import os
import shlex
import sys
import threading
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import NamedTuple
from unittest import mock

from mots_cli.cli.main import app
from mots_cli.core.errors import MotsWarning


class Outcome(NamedTuple):
    stdout: str
    stderr: str
    returncode: int


def run(*arguments, stdin="", expect=0):
    """Run `mots` with a real pipe as its standard input, and check its exit code. A lone argument is a whole line."""
    words = shlex.split(arguments[0]) if len(arguments) == 1 else list(map(str, arguments))
    stdout, stderr, code = io.StringIO(), io.StringIO(), 0
    reading_end, writing_end = os.pipe()
    threading.Thread(target=_feed, args=(writing_end, stdin), daemon=True).start()
    with (
        os.fdopen(reading_end) as pipe,
        mock.patch.object(sys, "stdin", pipe),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        warnings.catch_warnings(action="always", category=MotsWarning),
    ):
        warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=stderr)
        try:
            app(words, prog_name="mots")
        except SystemExit as stop:
            code = stop.code
    assert code == expect, stderr.getvalue()
    return Outcome(stdout.getvalue(), stderr.getvalue(), code)


def _feed(descriptor, text):
    with suppress(BrokenPipeError), os.fdopen(descriptor, "w") as pipe:
        pipe.write(text)
