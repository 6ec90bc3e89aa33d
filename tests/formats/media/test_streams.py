"""Pipes, URLs and cameras, against servers that the tests start."""

import os
import threading
import time
from itertools import islice

import numpy as np
import pytest

from mots_cli.core.errors import MotsError, MotsWarning
from mots_cli.formats.media.addresses import find_address, hide_passwords
from mots_cli.formats.media.frames import WHOLE, Span
from mots_cli.formats.media.images import encode_image
from mots_cli.formats.media.pace import Pace
from mots_cli.formats.media.streams import VideoStream
from tests.clips import grey, grey_clip, shows, write_clip
from tests.servers import in_pieces, in_turn, paced, publishing, reply, rtsp_server, serving


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return grey_clip(tmp_path_factory.mktemp("clip") / "v.mp4")


def frames_at(address, span=WHOLE, **options):
    return VideoStream(find_address(str(address)), **options).frames(span)


def numbered(frames):
    return [(frame.number, shows(frame)) for frame in frames]


def all_of(numbers):
    return [(number, number % 30) for number in numbers]


def fifo_of(path, pieces):
    def write():
        with path.open("wb", buffering=0) as pipe:
            pipe.writelines(pieces)

    os.mkfifo(path)
    threading.Thread(target=write, daemon=True).start()
    return path


def slowly(frames, seconds):
    for frame in frames:
        yield frame
        time.sleep(seconds)


def test_a_recording_in_a_pipe_loses_no_frame_to_a_slow_model(clip, tmp_path):
    frames = frames_at(fifo_of(tmp_path / "pipe", in_pieces(clip)), Span(start=1, every=3))
    assert numbered(slowly(frames, 0.1)) == all_of(range(25, 60, 3))


@pytest.mark.parametrize("name", ["v.h264", "v.mkv", "v.flv", "v.nut", "v.ts"])
def test_a_pipe_gives_the_frames_and_times_of_the_file(tmp_path, name):
    path = grey_clip(tmp_path / name, rate=10, bf="2")
    piped = list(frames_at(fifo_of(tmp_path / "pipe", [path.read_bytes()])))
    assert [(frame.number, frame.time, shows(frame)) for frame in piped] == [(n, n / 10, n % 30) for n in range(60)]


def test_a_live_source_is_skipped_to_keep_up_and_the_skipped_are_counted(clip, tmp_path):
    frames = frames_at(fifo_of(tmp_path / "pipe", paced(in_pieces(clip), 50)), live=True)
    with pytest.warns(MotsWarning, match="skipped") as warned:
        taken = numbered(slowly(frames, 0.2))
    assert taken == all_of(number for number, _ in taken) and len(taken) < 20 and taken[-1][0] == 59
    assert f"skipped {60 - len(taken)} of 60 frames" in str(warned[0].message)


@pytest.mark.parametrize(("speed", "is_live"), [(1, True), (1.05, True), (1.2, False), (30, False), (0.9, False)])
def test_a_source_is_live_if_it_comes_at_the_pace_of_its_timestamps(speed, is_live):
    pace, delays = Pace(), np.random.default_rng(0).exponential(0.01, 100)
    for index, delay in enumerate(delays):
        pace.note(index / 25, 1000 + max(index - 10, 0) / 25 / speed + delay)  # The first ten waited in the pipe.
    assert pace.is_live == is_live


def test_a_file_over_http_is_sought_and_not_downloaded(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (25, 48, 64, 3), np.uint8)
    data, offsets = write_clip(tmp_path / "v.mp4", list(noise) * 20, qp="0").read_bytes(), []

    def answer(request):
        first = int(request.headers["Range"].removeprefix("bytes=").partition("-")[0])
        offsets.append(first / len(data))
        stated = {"Content-Range": f"bytes {first}-{len(data) - 1}/{len(data)}", "Content-Length": len(data) - first}
        reply(request, 206, stated, [data[first:]])

    with serving(answer) as url:
        assert [frame.number for frame in frames_at(url, Span(16, 17))] == list(range(400, 425))
    assert any(0.7 < offset < 0.8 for offset in offsets)


def test_an_mp4_is_read_from_a_server_that_cannot_seek(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (40, 128, 160, 3), np.uint8)
    video = write_clip(tmp_path / "v.mp4", list(noise)).read_bytes()
    assert video.rindex(b"moov") > 200_000
    with serving(lambda request: reply(request, 200, {"Content-Length": len(video)}, [video])) as url:
        assert [frame.number for frame in frames_at(url)] == list(range(40))


def test_a_dropped_connection_is_retried_a_few_times_and_numbers_run_on(clip):
    pieces = in_pieces(clip)
    frames = []
    with (
        serving(in_turn(pieces[:20], pieces[30:])) as url,
        pytest.warns(MotsWarning) as warned,
        pytest.raises(MotsError, match=r"^http://127.0.0.1:\d+/gate: lost at .* not back after 2 attempts"),
    ):
        frames.extend(frames_at(url, retries=2, live=False))
    numbers, times = [frame.number for frame in frames], [frame.time for frame in frames]
    assert [shows(frame) for frame in frames] == [*range(20), *range(30)]
    assert numbers == sorted(set(numbers)) and times[20] - times[19] > 0.2
    messages = "\n".join(str(warning.message) for warning in warned)
    assert "retry 2 of 2" in messages and "s3cret" not in messages


@pytest.mark.filterwarnings("ignore:.*retry")
def test_a_recording_that_starts_over_is_resumed_and_never_tracked_twice(clip):
    pieces = in_pieces(clip)
    with serving(in_turn(pieces[:25], pieces, pieces, pieces)) as url:
        assert numbered(frames_at(url)) == all_of(range(60))


@pytest.mark.filterwarnings("ignore:.*retry")
def test_a_stream_that_its_server_ends_properly_is_no_error(clip):
    chunks = [b"%x\r\n%b\r\n" % (len(piece), piece) for piece in [*filter(None, in_pieces(clip)), b""]]
    with (
        serving(in_turn(chunks, headers={"Transfer-Encoding": "chunked"})) as url,
        pytest.warns(MotsWarning, match="seems to have ended"),
    ):
        assert numbered(frames_at(url, retries=1)) == all_of(range(60))


@pytest.mark.filterwarnings("ignore::mots_cli.core.errors.MotsWarning")
def test_a_download_that_always_breaks_is_an_error(clip):
    data = b"".join(in_pieces(clip))
    with (
        serving(in_turn(*[[data[: len(data) // 2]]] * 9, headers={"Content-Length": len(data)})) as url,
        pytest.raises(MotsError, match="not back after 1 attempt"),
    ):
        list(frames_at(url, retries=1))


def test_a_motion_jpeg_camera_is_timed_by_the_clock():
    pictures = [encode_image(grey(index), ".jpg") for index in range(30)]
    parts = [b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(p), p) for p in pictures]
    with serving(in_turn(paced(parts, 10), headers={"Content-Type": "multipart/x-mixed-replace;boundary=f"})) as url:
        *_, last = islice(frames_at(url, live=False), 20)
    assert shows(last) == 19 and last.time > 19 / 25 + 0.1


@pytest.mark.filterwarnings("ignore::mots_cli.core.errors.MotsWarning")
def test_an_rtsp_camera_is_followed_through_a_restart(clip, tmp_path):
    with rtsp_server(tmp_path) as url:
        frames = frames_at(url, live=False, retries=8)
        with publishing(clip, url):
            before = list(islice(frames, 10))
            with pytest.raises(MotsError, match=r"^rtsp://127.0.0.1:\d+/gate: .*401"):
                next(frames_at(url.replace("s3cret", "wrong")))
        with publishing(grey_clip(tmp_path / "other.mp4", 1), url):
            after = next(frame for frame in frames if shows(frame) == shows(next(frames)) == 0)
        frames.close()
    assert np.diff([shows(frame) for frame in before]).tolist() == [1] * 9
    assert after.number > before[-1].number and after.time > before[-1].time


def test_a_missing_camera_is_named():
    with pytest.raises(MotsError, match=r"^camera /dev/video987: .*No such file"):
        next(frames_at("/dev/video987"))


@pytest.mark.parametrize(
    ("text", "kind", "name"),
    [
        ("-", "pipe", "stdin"),
        ("0", "camera", "camera"),
        ("camera:USB Camera", "camera", "camera"),
        ("RTSP://me:pw@host/live/gate.sdp?token=a/b", "network", "gate"),
        ("http://me:pw@host", "network", "stream"),
        ("0002", None, None),
        ("clips/http:a.mp4", None, None),
    ],
)
def test_addresses_are_told_from_paths(text, kind, name):
    address = find_address(text)
    assert (address and address.kind, address and address.name) == (kind, name)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://me:p@s/s?#w rd@host:554/a", "rtsp://host:554/a"),
        ("extra argument (https://host/a?user=me&key=pw)", "extra argument (https://host/a)"),
        ("rtsp://host/user=me_password=pw_channel=1.sdp: gone", "rtsp://host/user=me_password=***: gone"),
        ("rtsp:/me:pw@host/a: no such file", "rtsp:/host/a: no such file"),
        ("clips/me@home.mp4?: no such file", "clips/me@home.mp4?: no such file"),
    ],
)
def test_passwords_are_hidden_wherever_a_url_holds_them(text, shown):
    assert hide_passwords(text) == shown
