import numpy as np
import pytest

from mots_cli.core.errors import MotsError
from mots_cli.formats.tracks.sources import FileSource
from mots_cli.scoring.evaluation import score_tables
from mots_cli.scoring.tables import read_table, table_of
from tests.support import as_text, block, two_movers

CLEAN = as_text(two_movers(4))
ROWS = CLEAN.splitlines()
AS_SAVED = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n"),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(" ", "\t"),
    "commas": CLEAN.replace(" ", ", "),
    "semicolons": CLEAN.replace(" ", ";"),
    "quoted": "".join(",".join(f'"{field}"' for field in row.split()) + "\n" for row in ROWS),
    "repeated spaces": CLEAN.replace(" ", "   "),
    "header": "frame id class height width rle\n" + CLEAN,
    "comment": "# made by 2 trackers\n" + CLEAN,
    "unsorted": "\n".join(ROWS[::-1]),
    "floats": "".join(" ".join([*(f"{int(f)}.0" for f in row.split()[:5]), row.split()[5]]) + "\n" for row in ROWS),
}


def tracks_in(path):
    return {frame: set(segments) for frame, segments in read_table(FileSource(path)).segments_by_frame().items()}


def detections_in(path):
    return [(frame, set(segments)) for frame, segments in FileSource(path).detections()]


@pytest.mark.parametrize("read", [tracks_in, detections_in])
@pytest.mark.parametrize("variant", AS_SAVED)
def test_files_as_people_save_them_equal_the_clean_one(tmp_path, variant, read):
    (tmp_path / "clean.txt").write_text(CLEAN)
    (tmp_path / "saved.txt").write_bytes(AS_SAVED[variant].encode())
    assert len(read(tmp_path / "clean.txt")) == 4
    assert read(tmp_path / "saved.txt") == read(tmp_path / "clean.txt")


def test_huge_ids_and_frames_cost_nothing(tmp_path):
    (tmp_path / "a.txt").write_text(as_text([[block(0, track=2**40 + 1)]], first=10**9))
    table = read_table(FileSource(tmp_path / "a.txt"))
    assert (table.frame.tolist(), table.track_id.tolist(), score_tables(table, table)[1].TP) == (
        [10**9],
        [2**40 + 1],
        1,
    )


@pytest.mark.parametrize("read", [tracks_in, detections_in])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ROWS[2][:-4], "a.txt:3: the RLE is cut short"),
        (ROWS[2].rsplit(" ", 1)[0], "a.txt:3: expected 6 columns"),
        ("1 1 1 60 200 b'" + ROWS[2].split()[5] + "'", "a.txt:3: the RLE is written as b'...'"),
        (ROWS[2].replace("60 200", "200 60"), "a.txt:3: .*200.* 60.*line 1"),
        (ROWS[2].replace("60 200", "60000 200"), "a.txt:3: .* between 1 and 16384"),
        ("#DIV/0!" + ROWS[2][1:], "a.txt:3: frame must be a number"),
        ("-1" + ROWS[2][1:], "a.txt:3: frame -1"),
        ("1.5" + ROWS[2][1:], "a.txt:3: frame must be a whole number"),
    ],
)
def test_a_faulty_row_is_named(tmp_path, row, cause, read):
    (tmp_path / "a.txt").write_text("\n".join([*ROWS[:2], row, *ROWS[3:]]))
    with pytest.raises(MotsError, match=cause):
        read(tmp_path / "a.txt")


def test_several_faults_are_reported_with_both_lines(tmp_path):
    def faults(*frame):
        (tmp_path / "a.txt").write_text(as_text([frame, frame]))
        with pytest.raises(MotsError) as raised:
            score_tables(read_table(FileSource(tmp_path / "a.txt")), table_of([], "result"))
        return str(raised.value).replace(f"{tmp_path}/", "").splitlines()

    assert faults(block(0, track=1), block(10, track=2)) == [
        "a.txt:2: the mask overlaps the one on line 1, in frame 0; `mots convert --repair-overlaps` separates them",
        "a.txt:4: the mask overlaps the one on line 3, in frame 1; `mots convert --repair-overlaps` separates them",
    ]
    assert faults(block(0, track=1), block(50, track=1, class_id=2)) == [
        "a.txt:2: id 1 is in frame 0 twice; see also line 1; `mots convert --renumber` parts its classes",
        "a.txt:4: id 1 is in frame 1 twice; see also line 3; `mots convert --renumber` parts its classes",
    ]


def test_ignore_rows_may_overlap_each_other(tmp_path):
    (tmp_path / "a.txt").write_text(as_text([[block(left, track=10000, class_id=10) for left in (0, 10)]]))
    # Half of this mask lies in the region. It would be more if the shared pixels counted twice.
    result = table_of([(0, [block(10, width=40, track=1)])], "result")
    assert score_tables(read_table(FileSource(tmp_path / "a.txt")), result)[1].FP == 1


@pytest.mark.parametrize("content", [CLEAN.encode("utf-16"), np.random.default_rng(0).bytes(300)])
def test_what_is_not_utf8_gets_one_line(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(MotsError, match=r"a\.txt: not UTF-8 text$"):
        read_table(FileSource(tmp_path / "a.txt"))


def test_a_line_of_prose_is_not_an_empty_result(tmp_path):
    (tmp_path / "a.txt").write_text("Segmentation fault (core dumped)\n")
    with pytest.raises(MotsError, match=r"a\.txt:1: expected 6 columns"):
        read_table(FileSource(tmp_path / "a.txt"))
