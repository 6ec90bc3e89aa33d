"""The rows of one text file, whichever kind it is. Its first lines tell which, whatever its suffix."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from mots_cli.core.errors import Faults, MotsError, counted, warn
from mots_cli.formats.tracks import csv_text, mots_text
from mots_cli.formats.tracks.box_text import BoxRowParser, is_box_row, is_kitti_row, parse_kitti_row
from mots_cli.formats.tracks.named_fields import TrackIds, entries_of_video_result, layout_of, parse_entry
from mots_cli.formats.tracks.records import Reading, Row
from mots_cli.formats.tracks.rows import is_comment, split_rows, wrong_columns
from mots_cli.formats.tracks.yolo_text import is_yolo_row

Record = TypeVar("Record")
RowParser = Callable[[int, list[str]], Row]
_BAD_VALUE = AttributeError, OverflowError, RecursionError, TypeError, ValueError
_JSON_COMMENTS = ("#", "//", "/*")
_LEAST_NUMBERS_IN_A_ROW = 4


class _ColumnFormat(NamedTuple):
    """A kind of file whose columns are known by their places. Both functions take its first row."""

    recognises: Callable[[list[str]], bool]
    make_parser: Callable[[list[str]], RowParser]
    columns: str


_COLUMN_FORMATS = (
    _ColumnFormat(mots_text.is_track_row, lambda _: mots_text.parse_track_row, "frame id class height width rle"),
    _ColumnFormat(mots_text.is_scored_row, lambda _: mots_text.parse_scored_row, "frame, box, score, class, mask"),
    _ColumnFormat(is_kitti_row, lambda _: parse_kitti_row, "KITTI tracking"),
    _ColumnFormat(is_box_row, BoxRowParser, "frame, id, x, y, width, height, ..."),
)


class DatasetDocumentError(Exception):
    """The text is a whole COCO dataset, which `formats.datasets` reads."""

    def __init__(self, document: dict[str, Any]) -> None:
        super().__init__()
        self.document = document


def read_rows(stream: Iterable[str], faults: Faults, reading: Reading) -> Iterator[Row]:
    """Rows in the file's order, each as soon as its line has come. Faulty lines are added to `faults`."""
    lines = enumerate(stream, 1)
    head: list[str] = []
    heading = possible_header = None
    for number, line in lines:
        text, rest = line.strip(), chain([(number, line)], lines)
        head.append(line)
        if text.startswith(("[", "{")):
            return _json_rows(rest, faults, reading)
        if not text or text.startswith(_JSON_COMMENTS) or is_comment(text):
            # NumPy's savetxt writes its header as a comment.
            possible_header = possible_header or csv_text.find_header(text.lstrip("# "))
        elif header := csv_text.find_header(line):
            if not csv_text.is_usual_order(header):
                return _csv_rows(header, lines, faults, reading)
            heading, possible_header, head = None, header, ["\n"] * number  # Any title goes, and its lines still count.
        elif _is_data(line):
            if possible_header and csv_text.is_needed(possible_header, line):
                return _csv_rows(possible_header, rest, faults, reading)
            break
        else:
            heading = line
    return _column_rows(split_rows(chain(head, (line for _, line in lines))), faults, heading)


def _is_data(line: str) -> bool:
    """As against a title, which may hold a date."""
    fields = next(split_rows([line]), (0, []))[1]
    return len(fields) > _LEAST_NUMBERS_IN_A_ROW and fields[0][0].isdigit()


def _column_rows(records: Iterator[tuple[int, list[str]]], faults: Faults, heading: str | None) -> Iterator[Row]:
    """`heading` is the last line of words above the rows, unless that is the usual header."""
    for first_line, first in records:
        kind = next((kind for kind in _COLUMN_FORMATS if kind.recognises(first)), None)
        if is_yolo_row(first):
            raise MotsError(f"{faults.source}: looks like one frame of YOLO's save_txt; give the folder that holds it")
        if kind:
            break
        expected = "6 columns (frame id class height width rle), 10 or more (scored masks), or MOTChallenge boxes"
        faults.add(first_line, wrong_columns(first, expected))
    else:
        return
    if heading and kind.make_parser is BoxRowParser:
        csv_text.check_box_heading(heading, len(first), faults.source)
    parse, count = kind.make_parser(first), len(first)
    for line, fields in chain([(first_line, first)], records):
        try:
            if len(fields) != count:
                raise wrong_columns(fields, f"{count} columns ({kind.columns}) as on line {first_line}")
            yield parse(line, fields)
        except ValueError as error:
            faults.add(line, error)


def _csv_rows(
    header: csv_text.Header, lines: Iterator[tuple[int, str]], faults: Faults, reading: Reading
) -> Iterator[Row]:
    if not layout_of(header.names).has_frame:
        raise MotsError(
            f"{faults.source}: its header names no frame column, only {', '.join(header.names)[:200]}; add one called "
            "frame (with supervision's CSVSink, pass custom_data={'frame': number})"
        )
    records = csv_text.split_records(header, lines)
    return _parsed(records, lambda cells: csv_text.entry_of(header, cells), faults, reading)


def _json_rows(lines: Iterator[tuple[int, str]], faults: Faults, reading: Reading) -> Iterator[Row]:
    first_line, first = next(lines)
    lines = chain([(first_line, first)], lines)
    if _is_json_entry(first):
        records = ((n, line) for n, line in lines if line.strip() and not line.lstrip().startswith(_JSON_COMMENTS))
        return _parsed(records, _parse_json_line, faults, reading)
    # Blank lines stand in for comments, so that the parser's line numbers are the file's.
    kept = ("\n" if line.lstrip().startswith(_JSON_COMMENTS) else line for _, line in lines)
    entries = _json_entries("\n" * (first_line - 1) + "".join(kept), faults.source)
    faults.unit = "entry"
    return _parsed(_by_frame(entries), lambda entry: entry, faults, reading)


def _is_json_entry(line: str) -> bool:
    """Whether a file's first line is one of JSON Lines, rather than the start or the whole of a document."""
    try:
        return line.lstrip().startswith("{") and not {"annotations", "images"} & json.loads(line).keys()
    except _BAD_VALUE:
        return False


def _parse_json_line(line: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error.msg}, in column {error.colno}") from None


def _json_entries(text: str, source: str) -> list[Any]:
    """An array's entries, or several objects in a row, as jq prints them."""
    decoder, documents, end = json.JSONDecoder(), [], 0
    try:
        while (start := _skip_space(text, end)) < len(text):
            document, end = decoder.raw_decode(text, start)
            documents.append(document)
    except (RecursionError, ValueError) as error:
        raise MotsError(f"{source}: not valid JSON: {error}") from None
    if len(documents) == 1 and isinstance(documents[0], dict) and {"annotations", "images"} & documents[0].keys():
        raise DatasetDocumentError(documents[0])
    return [entry for document in documents for entry in (document if isinstance(document, list) else [document])]


def _skip_space(text: str, place: int) -> int:
    while text[place : place + 1].isspace():
        place += 1
    return place


def _by_frame(entries: list[Any]) -> Iterator[tuple[int, Any]]:
    """Each entry with its number from 1. One that holds a whole track is split into its frames."""
    for number, entry in enumerate(entries, 1):
        if isinstance(entry, dict) and isinstance(entry.get("segmentations"), list):
            yield from ((number, part) for part in entries_of_video_result({"track_id": number, **entry}))
        else:
            yield number, entry


def _parsed(
    records: Iterable[tuple[int, Record]], as_entry: Callable[[Record], Any], faults: Faults, reading: Reading
) -> Iterator[Row]:
    track_ids = TrackIds()
    for line, record in records:
        try:
            yield parse_entry(line, as_entry(record), reading, track_ids)
        except _BAD_VALUE as error:
            faults.add(line, error)
    if track_ids.of_names:
        warn(f"{faults.source}: numbered {counted(len(track_ids.of_names), 'track')} from 1, since their ids are text")
