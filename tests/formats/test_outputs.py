import csv

import pytest

from mots_cli.core.errors import MotsError
from mots_cli.core.text_tables import csv_table, markdown_table
from mots_cli.system.files import refuse_overwriting, text_output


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
