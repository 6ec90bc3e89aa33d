import os
import signal
import subprocess
import sys

import pytest

from mots_cli.core.errors import MotsError, MotsWarning, warn
from mots_cli.system.forking import forked_map

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forking is for Linux")


def test_work_is_shared_evenly_and_comes_back_in_order():
    def work(item):
        warn(item)
        return os.getpid()

    with pytest.warns(MotsWarning) as caught:
        a, b, c = forked_map(work, {"a": 1, "b": 5, "c": 3}, 2)
    assert a == c != b == os.getpid()
    assert [str(warning.message) for warning in caught] == ["a", "b", "c"]


def test_the_first_items_error_is_raised_whichever_process_met_it():
    def work(item):
        raise MotsError(item)

    with pytest.raises(MotsError, match=r"^a$"):
        forked_map(work, {"a": 1, "b": 5}, 2)


def test_a_killed_worker_is_reported():
    with pytest.raises(MotsError, match="was killed"):
        forked_map(lambda item: item == "a" and os.kill(os.getpid(), signal.SIGKILL), {"a": 1, "b": 5}, 2)


def test_workers_end_with_a_parent_that_is_killed():
    script = (
        "import os, time; from mots_cli.system.forking import forked_map;"
        "forked_map(lambda item: time.sleep(90) if item == 'a' else os.kill(os.getpid(), 9), {'a': 1, 'b': 5}, 2)"
    )
    # The pipe stays open for as long as the worker lives.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == -9
