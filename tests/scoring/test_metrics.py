import numpy as np
import pytest

from mots_cli.core.masks import split_labels
from mots_cli.core.structures import Segment
from mots_cli.formats.tracks.sources import FileSource
from mots_cli.scoring.clear import list_events, match_clear
from mots_cli.scoring.cross_check import cross_check
from mots_cli.scoring.evaluation import score_tables
from mots_cli.scoring.protocol import compare, pair_up
from mots_cli.scoring.tables import read_table, table_of
from tests.support import block, write_tracks


def table(frames):
    return table_of(enumerate(frames), "test")


def test_a_case_worked_by_hand():
    truth = table([[block(0, track=1), block(100, track=10000, class_id=10)]] * 4)
    result = table(
        [
            [block(0, track=7), block(105, track=3)],  # The second lies mostly in the ignore region.
            [block(0, width=10, track=7), block(110, track=3)],  # Exactly half: a match, and a false positive.
            [],
            [block(0, track=8)],
        ]
    )
    tally = score_tables(truth, result)[1]
    metrics = tally.metrics()
    assert [metrics[name] for name in ("TP", "FP", "FN", "IDS", "Frag", "PT")] == [3, 1, 1, 1, 0, 1]
    assert (metrics["sMOTSA"], metrics["MOTSA"], metrics["IDF1"]) == (12.5, 25, 50)
    assert sum(tally.points_lost().values()) == 100 - 12.5
    comparison = compare(truth, result, "")[1]
    assert list_events(comparison, match_clear(comparison)) == [
        (1, "false_positive", None, 3, None),
        (2, "miss", 1, None, None),
        (3, "switch", 1, 8, 7),
    ]


def checked(folder, sequence="s", change=lambda table: table):
    files = FileSource(folder / "truth"), FileSource(folder / "result")
    return cross_check(pair_up(read_table(files[0]), change(read_table(files[1])), sequence), sequence, files)


def random_frames(rng, count, ignore):
    """Coarse blocks on a tiny frame, so that ties and exact halves are common."""
    frames = []
    for _ in range(count):
        labels = np.zeros((2, 12), int)
        for label in rng.permutation(7)[: rng.integers(6)] + 1:
            left = rng.integers(6) * 2
            labels[rng.integers(2) :, left : left + rng.choice([1, 2, 2, 4])] = label
        classes = [0, 1, 1, 1, 1, 2, 2, 10 if ignore else 1]
        frames.append([Segment.from_mask(mask, classes[k], k) for k, mask in split_labels(labels).items()])
        rng.shuffle(frames[-1])
    return frames


@pytest.mark.parametrize("seed", range(60))
def test_random_masks_equal_trackeval(trackeval, tmp_path, seed):
    rng = np.random.default_rng(seed)
    for name in ("truth", "result"):
        write_tracks(tmp_path / name, random_frames(rng, rng.choice([0, 5, 40, 40]), ignore=name == "truth"))
    assert checked(tmp_path)[1:] == ([], None)


@pytest.mark.parametrize("seed", range(20))
def test_random_boxes_with_distractors_equal_trackeval(trackeval, tmp_path, seed):
    rng, sequence = np.random.default_rng(seed), ["MOT17-01", "MOT20-01"][seed % 2]
    for name in ("truth", "result"):
        rows = []
        for frame in range(1, 30):
            for track in rng.permutation(6)[: rng.integers(6)]:
                extra = (
                    f"{int(rng.random() < 0.9)},{rng.choice([1, 1, 1, 3, 6, 7])},1" if name == "truth" else "1,-1,-1,-1"
                )
                rows.append(f"{frame},{track},{rng.integers(8) * 2.5},0,{rng.choice([10, 20])},10,{extra}\n")
        (tmp_path / name).write_text("".join(rows))
    assert checked(tmp_path, sequence)[1:] == ([], None)


def test_the_cross_check_notices_a_row_that_we_lost_in_reading(trackeval, tmp_path):
    for name in ("truth", "result"):
        write_tracks(tmp_path / name, [[block(0, track=1)]] * 2)
    check = checked(tmp_path, change=lambda result: result.select(result.frame == 0))
    assert any("car: TP is 1, but 2.0 in TrackEval" in line for line in check.differences)


def test_files_that_trackeval_cannot_read_are_checked_as_rows_and_said_to_be(trackeval, tmp_path):
    write_tracks(tmp_path / "truth", [[block(0, track=1)]] * 2)
    write_tracks(tmp_path / "result", [[block(3, track=2**40)]] * 2)
    assert checked(tmp_path)[1:] == ([], "their frame numbers or ids are too large for it")
