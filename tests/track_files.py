"""Files of tracks as other tools write them, and their scores."""

import json
from pathlib import Path

from tests.in_process import run
from tests.support import SIZE, two_movers

CLASSES = ("person", "truck", "car")
COCO_INDEX = (0, 7, 2)


def write(path, content):
    """Text as it is, and anything else as JSON."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return Path(path)


def box_rows(template, tracks=(1, 2, 3), frames=range(1, 9)):
    """Up to three objects, 20 wide and 30 high at a top of 10, moving right. Each is of another class."""
    rows = []
    for frame in frames:
        for track in tracks:
            left = 60 * track + 2 * frame
            names = {"name": CLASSES[track - 1], "coco": COCO_INDEX[track - 1]}
            rows.append(template.format(frame=frame, id=track, left=left, right=left + 20, centre=left + 10, **names))
    return "\n".join(rows) + "\n"


def write_cvat_export(root="cvat"):
    """CVAT's MOT 1.1, with the objects of `box_rows`."""
    write(f"{root}/gt/gt.txt", box_rows("{frame},{id},{left},10,20,30,1,{id},1.0"))
    write(f"{root}/gt/labels.txt", "\n".join(CLASSES))


def coco_video():
    """CocoVID of `two_movers` in the videos a and b. Its categories are 1 person and 2 car, unlike COCO's or ours."""
    images, annotations = [], []
    for video, name in enumerate("ab", 1):
        for frame, segments in enumerate(two_movers(8)):
            image = {"id": 100 * video + frame, "file_name": f"{name}/{frame:06}.jpg"}
            images.append({**image, "video_id": video, "frame_id": frame, "height": SIZE[0], "width": SIZE[1]})
            for segment in segments:
                ids = {"image_id": image["id"], "category_id": 3 - segment.class_id, "instance_id": segment.track_id}
                annotations.append({**ids, "id": len(annotations), "segmentation": segment.mask.to_coco()})
    categories = [{"id": 1, "name": "person"}, {"id": 2, "name": "car"}]
    videos = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]
    return {"categories": categories, "videos": videos, "images": images, "annotations": annotations}


def scored(arguments, metrics="TP FP FN", stdin=""):
    """The combined `metrics` of each class from `mots evaluate ARGUMENTS`, and what it said on standard error."""
    done = run(f"evaluate {arguments} --json", stdin=stdin)
    (classes,) = json.loads(done.stdout)["results"].values()
    rounded = {
        name: tuple(round(scores["combined"][metric], 6) for metric in metrics.split())
        for name, scores in classes.items()
    }
    return rounded, done.stderr


def entries(arguments):
    """What `mots convert ARGUMENTS` makes of a file, and what it said on standard error."""
    done = run(f"convert {arguments} --to json")
    return json.loads(done.stdout), done.stderr
