"""Small videos for the tests, written by PyAV alone. Each frame can be told by its grey level."""

from fractions import Fraction

import av
import numpy as np

from mots_cli.formats.media.frames import WHOLE, find_frame_sources

_LEVELS, _STEP = 30, 8


def grey(index, size=(48, 64)):
    return np.full((*size, 3), 10 + _STEP * (index % _LEVELS), np.uint8)


def shows(frame):
    """Which `grey` a frame is, modulo 30."""
    return round((frame.read(16, 16).mean() - 10) / _STEP)


def write_clip(target, images, times=None, rate=25, codec="libx264", form=None, lose=(), prepare=None, **options):
    """`lose` holds the places of packets that never reach the file. `prepare` may set up the stream."""
    height, width = images[0].shape[:2]
    tick = Fraction(1, 30_000 if times else rate)
    times = times or [index * tick for index in range(len(images))]
    with av.open(target, "w", form) as container:
        stream = container.add_stream(codec, rate, width=width, height=height, pix_fmt="yuv420p")
        stream.codec_context.time_base = tick
        stream.codec_context.thread_count = 1
        usual = {"preset": "ultrafast", "g": "10", "sc_threshold": "0"} if codec == "libx264" else {}
        stream.codec_context.options = usual | options
        if prepare:
            prepare(stream)
        packets = []
        for image, time in zip(images, times, strict=True):
            picture = av.VideoFrame.from_ndarray(image, "rgb24")
            picture.pts, picture.time_base = round(time / tick), tick
            packets += stream.encode(picture)
        packets += stream.encode()
        container.mux([packet for place, packet in enumerate(packets) if place not in lose])
    return target


def grey_clip(target, count=60, **options):
    return write_clip(target, [grey(index) for index in range(count)], **options)


def frames_of(path, span=WHOLE):
    (source,) = find_frame_sources(path).values()
    return list(source.frames(span))
