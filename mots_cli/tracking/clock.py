"""Frame numbers are names: 0, 30, 60 or timestamps stand for consecutive pictures as well as 0, 1, 2 do."""

from collections import deque
from itertools import accumulate, pairwise

_RECENT_GAPS = 32


class FrameClock:
    """Learns the usual step between frame numbers, and so tells a step from a gap in which nothing was detected."""

    def __init__(self) -> None:
        self._previous: int | None = None
        self._gaps: deque[int] = deque(maxlen=_RECENT_GAPS)

    def pictures_until(self, frame: int) -> int:
        """How many pictures later this frame is than the one before: 1 if it is the next."""
        previous, self._previous = self._previous, frame
        if previous is None:
            return 1
        gap = frame - previous
        self._gaps.append(gap)
        return 1 if gap <= 1 else max(round(gap / usual_step(list(self._gaps))), 1)


def usual_step(gaps: list[int]) -> int:
    """The lower quartile, since frames with no detections lengthen some gaps, and uneven timestamps shorten a few."""
    return max(sorted(gaps)[(len(gaps) - 1) // 4], 1)


def picture_times(frames: list[int]) -> list[int]:
    """For all of a sequence's frame numbers, how many pictures after the first each is."""
    gaps = [later - earlier for earlier, later in pairwise(frames)]
    step = usual_step(gaps or [1])
    return list(accumulate((max(round(gap / step), 1) for gap in gaps), initial=0))


def frames_by_time(frames: list[int], times: list[int], longest_gap: int) -> dict[int, int]:
    """The frame number of each picture, also in short gaps where the numbering leaves no doubt of it."""
    frame_at = dict(zip(times, frames, strict=True))
    step = usual_step([later - earlier for earlier, later in pairwise(frames)] or [1])
    for (time, frame), (next_time, next_frame) in pairwise(list(frame_at.items())):
        pictures = next_time - time
        if pictures <= longest_gap + 1 and next_frame - frame == pictures * step:
            frame_at |= {time + count: frame + count * step for count in range(1, pictures)}
    return frame_at
