"""Small COCO documents and label PNGs."""

import json

import numpy as np
from PIL import Image

from tests.support import SIZE, block

POLYGON = {"segmentation": [[5, 15, 15, 15, 15, 25, 5, 25]]}
POLYGON_MASK = block(5, 15, 10, 10).mask
RLE = {"segmentation": block(100).mask.to_coco()}
GOATS = [{"id": 1, "name": "goat"}]


def write_document(path, objects=(POLYGON,), names=("a.png",), folder=None, **parts):
    """Every image gets every object. The images' files are made in `folder`."""
    size = {"height": SIZE[0], "width": SIZE[1]}
    images = [
        {"id": index, **size, **(n if isinstance(n, dict) else {"file_name": n})} for index, n in enumerate(names)
    ]
    entries = [{"image_id": image["id"], "category_id": 1, **entry} for image in images for entry in objects]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"categories": GOATS, "images": images, "annotations": entries, **parts}))
    for image in images if folder else ():
        folder.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", SIZE[::-1]).save(folder / image["file_name"].replace("\\", "/").rpartition("/")[2])
    return path


def save(path, values=((9, 9, 9),), dtype=np.uint8, palette=False, size=SIZE):
    """An image with a block for each value, 30 pixels apart."""
    pixels = np.zeros((*size, *np.shape(values)[1:]), dtype)
    for index, value in enumerate(values):
        pixels[10:30, 30 * index : 30 * index + 20] = value
    image = Image.fromarray(pixels)
    if palette:
        image.putpalette(np.random.default_rng(0).integers(0, 255, 768).tolist())
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
