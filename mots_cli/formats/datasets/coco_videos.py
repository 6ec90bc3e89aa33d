"""The videos in a COCO document: which images form each, in what order, and their tracks."""

import re
from collections import Counter, defaultdict
from itertools import count

from mots_cli.core.structures import IGNORE_CLASS, MAX_FRAME, NO_TRACK, Segment
from mots_cli.formats.datasets.coco_entries import Entry, blaming, entries_in, id_in, list_in
from mots_cli.formats.datasets.coco_images import CocoImage
from mots_cli.formats.datasets.frame_names import (
    cvat_project_frames,
    frame_numbers,
    numbers_in_names,
    stray_names,
    video_names,
)
from mots_cli.formats.datasets.layouts import tell_apart
from mots_cli.formats.datasets.tally import Tally
from mots_cli.system.files import Source


def as_coco_video(document: Entry, source: Source) -> Entry:
    """YouTube-VIS has an entry for each video and each track. CocoVID has one for each frame and each object."""
    videos: dict[int | str, list[Entry]] = {}
    for index, video in enumerate(entries_in(document, "videos", source), 1):
        with blaming(source, "video", index, video):
            shared = {"video_id": id_in(video, "id"), "height": video.get("height"), "width": video.get("width")}
            videos[id_in(video, "id")] = [
                {**shared, "id": f"{video['id']}/{frame}", "frame_id": frame, "file_name": name}
                for frame, name in enumerate(list_in(video, "file_names"))
            ]
    annotations = []
    for index, track in enumerate(entries_in(document, "annotations", source), 1):
        with blaming(source, "annotation", index, track):
            if (frames := videos.get(id_in(track, "video_id"))) is None:
                raise ValueError(f"no video has the id {track['video_id']}")
            key, field = ("segmentations", "segmentation") if track.get("segmentations") else ("bboxes", "bbox")
            if len(shapes := list_in(track, key)) != len(frames):
                raise ValueError(f"has {len(shapes)} {key}, but its video has {len(frames)} frames")
            annotations += [
                {**track, "image_id": frame["id"], "track_id": track.get("id", index), field: shape}
                for frame, shape in zip(frames, shapes, strict=True)
                if shape
            ]
    return {**document, "images": [frame for frames in videos.values() for frame in frames], "annotations": annotations}


def video_titles(document: Entry, source: Source) -> dict[int | str, str]:
    """The names that CocoVID gives its videos, by id."""
    titles = {}
    for index, video in enumerate(entries_in(document, "videos", source) if document.get("videos") else (), 1):
        with blaming(source, "video", index, video):
            if title := video.get("name") or video.get("file_name"):
                titles[id_in(video, "id")] = re.sub(r"(?i)\.(mp4|avi|mov|mkv|webm)$", "", str(title))
    return titles


def mark_cvat_tasks(images: list[CocoImage]) -> None:
    """A CVAT project lists its videos one after another, so one starts wherever the frame number does not rise."""
    numbers = cvat_project_frames([str(image.name) for image in images])
    if numbers and all(image.video is None for image in images):
        video = 0
        for index, image in enumerate(images):
            if index == 0 or numbers[index] <= numbers[index - 1]:
                video += 1
            image.video, image.frame_id = video, numbers[index]


def by_video(images: list[CocoImage], titles: dict[int | str, str]) -> dict[str, list[CocoImage]]:
    """Videos are told apart by `video_id`, else by the images' folders, else by their names. One may be nameless."""
    groups: dict[object, list[CocoImage]] = defaultdict(list)
    for image in images:
        groups[image.name.parent if image.video is None else image.video].append(image)
    if len(groups) == 1 and images[0].video is None:
        videos: dict[str, list[CocoImage]] = defaultdict(list)
        names = video_names([image.name.name for image in images]) or [""] * len(images)
        for image, name in zip(images, names, strict=True):
            videos[name].append(image)
        return videos
    names_in_parts = [_title(group[0], titles) for group in groups.values()]
    return dict(zip(tell_apart(names_in_parts), groups.values(), strict=True))


def _title(image: CocoImage, videos: dict[int | str, str]) -> tuple[str, ...]:
    if image.video in videos:
        return (videos[image.video],)
    folders = tuple(part for part in image.name.parent.parts if part not in ("img1", "/", ".."))
    return folders or ("images" if image.video is None else f"video{image.video}",)


def by_frame_number(images: list[CocoImage], tally: Tally) -> dict[int, CocoImage]:
    """Numbers come from the names, as `mots track` takes them, unless CocoVID's `frame_id` gives another order."""
    names = [image.name.name for image in images]
    numbers = frame_numbers(names)
    are_in_names = numbers == numbers_in_names(names)
    stated = [image.frame_id for image in images if image.frame_id is not None and 0 <= image.frame_id <= MAX_FRAME]
    if len(set(stated)) == len(images):
        if not (are_in_names and _order(numbers) == _order(stated)):
            numbers = stated
    elif not are_in_names and (strays := stray_names(names)):
        tally.add("numbered {} from 0, since a name is unlike the rest", "frame", strays[0], len(names))
    return {numbers[index]: images[index] for index in _order(numbers)}


def _order(numbers: list[int]) -> list[int]:
    return sorted(range(len(numbers)), key=numbers.__getitem__)


def track_ids(images: list[CocoImage]) -> set[int]:
    return {segment.track_id for image in images for segment in _objects(image)}


def complete_track_ids(frames: list[CocoImage], tally: Tally) -> bool:
    """Give every object of a video an id that no other class has in its frame. False if these are stills after all."""
    if len({image.size for image in frames} - {None}) > 1:
        tally.add("read {} as stills, though they have track ids, since their sizes differ", "image", "", len(frames))
        for image in frames:
            image.segments = [
                s if s.class_id == IGNORE_CLASS else s._replace(track_id=NO_TRACK) for s in image.segments
            ]
        return False
    shared = {track_id for image in frames for track_id in _ids_of_several_classes(image)}
    free_ids = count(max({0, *track_ids(frames)}) + 1)
    new_ids: dict[tuple[int, int], int] = {}

    def completed(segment: Segment) -> Segment:
        if segment.class_id == IGNORE_CLASS or (segment.track_id >= 0 and segment.track_id not in shared):
            return segment
        if segment.track_id == NO_TRACK:
            tally.add("gave an id of its own to each of {} outside any track", "object")
            return segment._replace(track_id=next(free_ids))
        if (track := (segment.class_id, segment.track_id)) not in new_ids:
            tally.add("renumbered {} whose id was text, negative or shared between classes", "track")
            new_ids[track] = next(free_ids)
        return segment._replace(track_id=new_ids[track])

    for image in frames:
        image.segments = list(map(completed, image.segments))
    return True


def _objects(image: CocoImage) -> list[Segment]:
    return [segment for segment in image.segments if segment.class_id != IGNORE_CLASS]


def _ids_of_several_classes(image: CocoImage) -> set[int]:
    tracks = {(segment.class_id, segment.track_id) for segment in _objects(image)}
    return {track_id for track_id, classes in Counter(track_id for _, track_id in tracks).items() if classes > 1}
