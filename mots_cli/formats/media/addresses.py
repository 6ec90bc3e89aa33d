"""What a user may name in place of a file: standard input, a FIFO, a URL or a camera."""

import re
import sys
from pathlib import Path
from typing import Literal, NamedTuple

from mots_cli.core.errors import MotsError

_ON_DEMAND_SCHEMES = ("http", "https", "tcp")
_LIVE_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "rtp", "srt", "udp")
_CAMERA_DRIVERS = {"darwin": "avfoundation", "win32": "dshow"}


class Address(NamedTuple):
    """`target` is what FFmpeg opens, and may hold a password. Messages use `shown`, and outputs are named `name`.

    is_live: the source is known to play in real time. Pipes and HTTP may or may not.
    """

    kind: Literal["pipe", "network", "camera"]
    target: str
    shown: str
    name: str
    is_live: bool = False
    driver: str | None = None

    def __repr__(self) -> str:
        return self.shown


def find_address(text: str) -> Address | None:
    """None if the text is the path of an ordinary file or folder."""
    if text in ("-", "/dev/stdin"):
        return Address("pipe", "fd:", "<stdin>", "stdin")
    if url := re.match(r"([a-zA-Z][a-zA-Z0-9]+)://", text):
        return _network_address(url[1].lower(), text)
    path = Path(text)
    if path.is_fifo():
        return Address("pipe", f"file:{path.absolute()}", text, path.stem)
    if path.is_char_device() or text.startswith("/dev/video"):
        return _camera(text)
    if not path.exists() and (camera := re.fullmatch(r"camera:(.+)|(\d)", text)):
        return _camera(camera[1] or camera[2])
    return None


def hide_passwords(text: str) -> str:
    """The text without the login and query of any URL in it, nor a password that a camera takes in its path."""
    schemes = "|".join((*_ON_DEMAND_SCHEMES, *_LIVE_SCHEMES, r"\w+(?=://)"))
    # A path made from a URL has lost one of the two slashes.
    text = re.sub(rf"(?i)\b({schemes})(://?).*@", r"\1\2", text)
    text = re.sub(rf"(?i)\b((?:{schemes}):/[^\s?]*)\?\S*[^\s:)']", r"\1", text)
    return re.sub(rf"(?i)\b((?:{schemes}):/\S*?(?:password|passwd|pass|pwd)=)\S*[^\s:)']", r"\1***", text)


def _network_address(scheme: str, url: str) -> Address:
    shown = hide_passwords(url)
    if scheme not in (known := (*_ON_DEMAND_SCHEMES, *_LIVE_SCHEMES)):
        raise MotsError(f"{shown}: cannot read {scheme}:// addresses; give a path, or one of: {', '.join(known)}")
    file_name = re.fullmatch(r".+://.+/([\w-]{1,100})(\.\w+)?", shown)
    name = file_name[1] if file_name else "stream"
    return Address("network", scheme + url[len(scheme) :], shown, name, is_live=scheme in _LIVE_SCHEMES)


def _camera(device: str) -> Address:
    driver = _CAMERA_DRIVERS.get(sys.platform, "v4l2")
    if driver == "v4l2" and device.isdecimal():
        device = f"/dev/video{device}"
    target = f"video={device}" if driver == "dshow" else device
    return Address("camera", target, f"camera {device}", "camera", is_live=True, driver=driver)
