import csv
import io
import os
from pathlib import Path

import pytest

from mots_cli.core.errors import MotsError
from mots_cli.core.text_tables import csv_table, markdown_table
from mots_cli.system.files import can_rewind, refuse_overwriting, text_output


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), text_output(path) as stream:
        stream.write("new")
        raise KeyboardInterrupt
    assert [(entry, entry.read_text()) for entry in tmp_path.iterdir()] == [(path, "old")]


def test_an_input_is_protected_under_any_name(tmp_path):
    (tmp_path / "in.txt").touch()
    (tmp_path / "link.txt").symlink_to("in.txt")
    with pytest.raises(MotsError, match="is an input"):
        refuse_overwriting([tmp_path / "link.txt"], [tmp_path / "in.txt"])


def test_names_stay_text_in_tables():
    cells = ["=SUM(A1)", "-1.5", 'a,"b"', "x|<b>\n"]
    assert list(csv.reader(csv_table(cells, []).splitlines())) == [["'=SUM(A1)", "-1.5", 'a,"b"', "x|<b>?"]]
    assert markdown_table(cells[3:], []) == "| x\\|\\<b\\>? |\n| --- |"


def test_a_pipe_that_claims_to_be_seekable_is_not_rewound():
    class AsOnWindows(io.TextIOWrapper):
        def seekable(self):
            return True

    reader, writer = os.pipe()
    with AsOnWindows(os.fdopen(reader, "rb")) as pipe, os.fdopen(writer, "wb"), Path(__file__).open() as file:
        assert (can_rewind(pipe), can_rewind(file)) == (False, True)


def test_a_scratch_file_that_cannot_be_deleted_does_not_hide_the_cause(tmp_path, monkeypatch):
    def as_on_windows(path):
        raise PermissionError(f"{path} is open")

    monkeypatch.setattr(Path, "unlink", as_on_windows)
    with pytest.raises(MotsError, match="the cause"), text_output(tmp_path / "a.txt"):
        raise MotsError("the cause")
    assert not (tmp_path / "a.txt").exists()
