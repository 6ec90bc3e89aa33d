import av
import cv2
import numpy as np
import pytest

from mots_cli.core.errors import MotsError
from mots_cli.formats.media.encoding import video_output
from mots_cli.formats.media.frames import find_frame_sources

NOISE = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)


def save(path, image=NOISE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1])


def save_video(path, count=40):
    with video_output(path, 10) as append:
        for index in range(count):
            append(np.roll(NOISE, index * index, 1))


def read_all(path):
    (source,) = find_frame_sources(path).values()
    return {frame.number: frame.read(*frame.size) for frame in source}


@pytest.mark.parametrize(
    ("names", "numbers"),
    [(["1.PNG", "2.png", "10.png"], [1, 2, 10]), (["f1.png", "f2.png", "f10.png"], [1, 2, 10])],
)
def test_order_and_numbers(tmp_path, names, numbers):
    for level, name in enumerate(names):
        save(tmp_path / "é b" / name, np.full((8, 8), level, np.uint8))
    (tmp_path / "é b" / "._1.png").write_text("resource fork")
    frames = read_all(tmp_path / "é b")
    assert [(number, image.max()) for number, image in frames.items()] == list(zip(numbers, range(3), strict=True))


def test_grey_rgba_and_16_bit_frames_become_rgb(tmp_path):
    save(tmp_path / "0.png", NOISE[..., 0])
    save(tmp_path / "1.png", cv2.cvtColor(NOISE, cv2.COLOR_BGR2BGRA))
    save(tmp_path / "2.png", NOISE.astype(np.uint16) * 257)
    frames = read_all(tmp_path)
    assert np.array_equal(frames[0], NOISE[..., [0, 0, 0]])
    assert np.array_equal(frames[1], NOISE[..., ::-1]) and np.array_equal(frames[2], frames[1])


def test_a_jpeg_read_reduced_is_still_rgb(tmp_path):
    save(tmp_path / "0.jpg", np.full((64, 64, 3), (0, 0, 250), np.uint8))
    (frame,) = find_frame_sources(tmp_path)[tmp_path.name]
    assert np.allclose(frame.read(16, 16), (250, 0, 0), atol=4)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_frame_cut_short_is_named(tmp_path, suffix, kept):
    save(path := tmp_path / f"1{suffix}")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(MotsError, match=f"1{suffix}: not a readable image"):
        read_all(tmp_path)


def test_a_frame_of_another_size_is_named(tmp_path):
    save(tmp_path / "0.png")
    save(tmp_path / "1.png", NOISE[:40])
    with pytest.raises(MotsError, match=r"1\.png: the frame is 64x40, but 64x48 was expected"):
        read_all(tmp_path)


def test_sequences_are_found_in_folders_and_dataset_roots(tmp_path):
    save(tmp_path / "mixed/a/0.png")
    save(tmp_path / "mixed/b/img1/1.png")
    save_video(tmp_path / "mixed/c.MP4", 2)
    save(tmp_path / "kitti/training/image_02/0001/0.png")
    assert list(find_frame_sources(tmp_path / "mixed")) == ["a", "b", "c"]
    assert list(find_frame_sources(tmp_path / "mixed/b/img1")) == ["b"]
    assert list(find_frame_sources(tmp_path / "kitti")) == ["0001"]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_whole_video_reads_and_one_cut_short_is_named(tmp_path, suffix):
    save_video(path := tmp_path / f"v{suffix}")
    assert list(read_all(path)) == list(range(40))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(MotsError, match="cut short"):
        read_all(path)


def test_phone_video_is_turned_upright(tmp_path):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:, 32:] = 255
    with av.open(tmp_path / "v.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=48)
        stream.set_display_rotation(-90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")) + stream.encode())
    (upright,) = read_all(tmp_path / "v.mp4").values()
    assert upright.shape == (64, 48, 3)
    assert upright[:28].max() < 20 and upright[36:].min() > 235
