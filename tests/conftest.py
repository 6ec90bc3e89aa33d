import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import mots

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A rendered dataset of one 24-frame scene, street-0. Tests must not change it."""
    folder = tmp_path_factory.mktemp("demo")
    mots("sample", folder, "--frames", 24)
    return folder


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """The benchmarks' ground truth and TrackR-CNN's results, without images."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data in ../shared/data is absent")
    folder = tmp_path_factory.mktemp("real")
    subprocess.run([sys.executable, SHARED_DATA / "unpack.py", folder, "--no-images"], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="session")
def real_videos(real_data):
    return SHARED_DATA / "video"


@pytest.fixture(scope="session")
def trackeval():
    return pytest.importorskip("trackeval", reason="needs: pip install --no-deps trackeval")
