"""Decoded pictures as a player shows them: upright, with square pixels, in the colours that their tags mean."""

import struct
import threading
from collections import defaultdict
from contextlib import nullcontext
from typing import NamedTuple

import av
import numpy as np
from av.filter import Graph

from mots_cli.core.masks import check_size

_HDR_TRANSFERS = (16, 18)
"""PQ and HLG."""
_TONE_MAPPING = "out_transfer=bt709:out_primaries=bt709:intent=perceptual"
_USUAL_FORMATS = ("yuv420p", "yuvj420p")
_ENLARGED = 1.1
"""A ratio of areas. Rounding a frame's sides up for a network stays below it."""
_SAME_SHAPE = 0.1
"""Aspect ratios that differ by less than this share are stretched to each other, with no bars."""


class View(NamedTuple):
    """How to show a run of pictures. `size` is the height and width shown, and `turns` are FFmpeg's filters."""

    size: tuple[int, int]
    turns: tuple[str, ...]


def find_view(picture: av.VideoFrame, pixel_aspect: float) -> View:
    height, width = picture.height, round(picture.width * pixel_aspect)
    check_size(height, width)
    turns = _turns(picture)
    return View((width, height) if "transpose" in turns else (height, width), turns)


def _turns(picture: av.VideoFrame) -> tuple[str, ...]:
    """The display matrix, to the nearest quarter turn. It shows the point (x, y) at (ax + cy, bx + dy)."""
    if (matrix := picture.side_data.get("DISPLAYMATRIX")) is None:
        return ()
    a, b, _, c, d, *_ = struct.unpack("9i", bytes(matrix))
    is_sideways = abs(b) > abs(a)
    across, down = (c, b) if is_sideways else (a, d)
    needed = {"transpose": is_sideways, "hflip": across < 0, "vflip": down < 0}
    return tuple(turn for turn, is_needed in needed.items() if is_needed)


class Screen:
    """Shows one video's pictures at the size of its first. Any thread may use it."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self._idle_graphs: defaultdict[tuple[str, ...], list[Graph]] = defaultdict(list)
        self._tone_mapper = threading.Lock()

    def show(self, picture: av.VideoFrame, view: View, height: int, width: int) -> np.ndarray:
        """RGB pixels, scaled straight to this size."""
        is_hdr = picture.color_trc in _HDR_TRANSFERS
        filters = self._filters(picture, view, height, width, is_hdr)
        # A tone mapper takes seconds to build, so threads share one.
        with self._tone_mapper if is_hdr else nullcontext():
            idle = self._idle_graphs[filters]
            try:
                graph = idle.pop()
            except IndexError:
                graph = _build_graph(filters)
            graph.vpush(picture)
            shown = graph.vpull()
            idle.append(graph)
        return np.ascontiguousarray(shown.to_ndarray())

    def _filters(self, picture: av.VideoFrame, view: View, height: int, width: int, is_hdr: bool) -> tuple[str, ...]:
        inner_height, inner_width = self._fitted(view, height, width)
        stored_size = (inner_width, inner_height) if "transpose" in view.turns else (inner_height, inner_width)
        return (
            f"buffer=video_size={picture.width}x{picture.height}:pix_fmt={picture.format.name}:time_base=1/1"
            f":colorspace={int(picture.colorspace)}:range={int(picture.color_range)}",
            *_scaling(picture, *stored_size, is_hdr),
            "format=rgb24",
            *view.turns,
            *([f"pad={width}:{height}:-1:-1"] if (inner_height, inner_width) != (height, width) else []),
            "buffersink",
        )

    def _fitted(self, view: View, height: int, width: int) -> tuple[int, int]:
        """The part of the output that a picture fills. One of another shape than the screen's gets bars."""
        wider = (view.size[1] / view.size[0]) / (self.size[1] / self.size[0])
        if abs(wider - 1) < _SAME_SHAPE:
            return height, width
        return (max(round(height / wider), 1), width) if wider > 1 else (height, max(round(width * wider), 1))


def _scaling(picture: av.VideoFrame, height: int, width: int, is_hdr: bool) -> list[str]:
    """FFmpeg's bilinear filter would blur small objects, so it serves only to round the sides up."""
    growth = height * width / (picture.height * picture.width)
    method = "area" if growth < 1 else "bilinear" if growth <= _ENLARGED else "bicubic"
    scale = f"scale={width}:{height}:flags={method}"
    if is_hdr:
        return [f"{scale}:{_TONE_MAPPING}"]
    if height < picture.height and picture.format.name in _USUAL_FORMATS:
        # Shrinking the stored planes first, and then converting them, takes half as long as doing both at once.
        return [scale, f"format={picture.format.name}", "scale"]
    return [scale]


def _build_graph(filters: tuple[str, ...]) -> Graph:
    graph = Graph()
    graph.threads = 1  # Each frame already has a thread of its own.
    nodes = []
    for text in filters:
        name, _, arguments = text.partition("=")
        nodes.append(graph.add(name, arguments or None))
    graph.link_nodes(*nodes).configure()
    return graph
