"""Reading rows from CSV, TSV, Excel and JSON Lines as people save them, and writing safe CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import PurePath
from typing import IO, TextIO

from python_calamine import CalamineError, CalamineWorkbook

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.text_files import ENCODING, not_utf8

SPREADSHEETS = ("xlsx", "xls", "ods")
JSON_LINES = ("jsonl", "ndjson")
FILE_TYPES = ("csv", "tsv", "txt", *SPREADSHEETS, *JSON_LINES)
# Our name for a column -> the headings that mean it. The first wins over the others.
_HEADINGS = {
    "text": ("text", "message", "prompt", "example", "utterance", "question", "content"),
    "label": ("label", "class", "verdict"),
    "labelled_by": ("labelled_by", "labeled_by"),
    "group": ("group", "pair"),
    "topic": ("topic",),
    "style": ("style", "phrasing"),
    "difficulty": ("difficulty",),
}
_HEADER_WITHIN = 30
_LONGEST_CELL = 2_000_000
# Last is a character that no file has, so that a single column may hold commas.
_SEPARATORS = (",", ";", "\t", "|", "\x1f")
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


@dataclass(frozen=True)
class Row:
    # As a spreadsheet numbers it.
    number: int
    cells: dict[str, str]


def read_rows(file: IO[bytes], name: str) -> Iterator[Row]:
    """The non-empty rows, with the cells of the columns that we know. CSV and JSON stream."""
    suffix = PurePath(name).suffix.lower().lstrip(".")
    if suffix in SPREADSHEETS:
        yield from _under_header(_sheet(file, name), name)
        return
    lines = io.TextIOWrapper(file, ENCODING, newline="")
    try:
        if suffix in JSON_LINES:
            yield from _json_lines(lines, name)
        else:
            yield from _under_header(_delimited(lines, name), name)
    except UnicodeDecodeError as error:
        raise not_utf8(name) from error
    finally:
        if not file.closed:
            lines.detach()


def _is_filler(line: str) -> bool:
    """Empty, or the code fence that comes along when a table is copied from a chat."""
    return re.fullmatch(r"(```\w*)?", line.strip()) is not None


def _fold(heading: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def _known(cells: Sequence[str]) -> int:
    """How many of our columns a row names; none unless the text is among them."""
    folded = {_fold(cell) for cell in cells if len(cell) < 40}
    named = [column for column, headings in _HEADINGS.items() if folded.intersection(headings)]
    return len(named) if "text" in named else 0


def _columns(header: Sequence[str], name: str) -> dict[str, int]:
    folded = [_fold(cell) for cell in header]
    columns = {}
    for column, headings in _HEADINGS.items():
        accepted = headings[:1] if headings[0] in folded else headings
        found = [index for index, heading in enumerate(folded) if heading in accepted]
        if len(found) > 1:
            both = " and ".join(f'"{header[index].strip()}"' for index in found)
            raise GuardsmithError(
                f'{name} has the columns {both}. Name just one of them "{column}".'
            )
        if found:
            columns[column] = found[0]
    return columns


def _no_text_column(where: str) -> GuardsmithError:
    return GuardsmithError(
        f'{where} has no column named "text". Put "text" above the messages and, if they are '
        'labelled, "label" above the labels.'
    )


def _under_header(rows: Iterator[list[str]], name: str) -> Iterator[Row]:
    opening = list(islice(rows, _HEADER_WITHIN))
    if not any(cell.strip() for row in opening for cell in row):
        raise GuardsmithError(f"{name} is empty. Choose a file with a row for each message.")
    header = max(opening, key=_known)
    if not _known(header):
        raise _no_text_column(name)
    above = opening.index(header) + 1
    columns = _columns(header, name)
    for number, cells in enumerate(chain(opening[above:], rows), above + 1):
        if _is_filler("".join(cells)) or (len(columns) > 1 and cells == header):
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise GuardsmithError(
                f"Row {number} of {name} has more cells than the header. "
                "Put double quotes around a message that contains the separator."
            )
        cells = cells + [""] * (len(header) - len(cells))
        yield Row(number, {column: _unescape(cells[at]) for column, at in columns.items()})


def _delimited(lines: Iterator[str], name: str) -> Iterator[list[str]]:
    csv.field_size_limit(_LONGEST_CELL)
    opening = list(islice(lines, _HEADER_WITHIN))

    def fit(separator: str) -> tuple[int, int, bool]:
        rows = (next(csv.reader([line[:10_000]], delimiter=separator), []) for line in opening)
        header = max(rows, key=_known, default=[])
        return _known(header), len(header), separator == _SEPARATORS[-1]

    separator = max(_SEPARATORS, key=fit)
    reader = csv.reader(
        chain(opening, lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for row in reader:
            yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise GuardsmithError(
            f"The row from line {line} of {name} cannot be read ({error}). Check that each quoted "
            "message ends with a quote, and that quotes inside it are doubled."
        ) from error


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _sheet(file: IO[bytes], name: str) -> Iterator[list[str]]:
    try:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            sheet.name: [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
            for sheet in (
                book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names
            )
        }
    except CalamineError as error:
        raise GuardsmithError(
            f"{name} cannot be opened as a spreadsheet. Save it again as .xlsx, with no password."
        ) from error
    usable = [title for title, rows in sheets.items() if any(map(_known, rows[:_HEADER_WITHIN]))]
    if len(usable) > 1:
        raise GuardsmithError(
            f"{name} has messages on several sheets ({', '.join(usable)}). Save each on its own."
        )
    if not usable:
        raise _no_text_column(name)
    return iter(sheets[usable[0]])


def _json_lines(lines: Iterable[str], name: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if _is_filler(line):
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise GuardsmithError(
                f'Line {number} of {name} is not one JSON object, such as {{"text": "Hello"}}.'
            )
        columns, values = _columns(list(record), name), list(record.values())
        if "text" not in columns:
            raise _no_text_column(f"Line {number} of {name}")
        if any(isinstance(values[at], dict | list) for at in columns.values()):
            raise GuardsmithError(
                f"Line {number} of {name} has a list or object where text belongs."
            )
        # JSON can spell half of a character, which no database will store.
        cells = {key: _cell(values[at]).encode(errors="replace") for key, at in columns.items()}
        yield Row(number, {key: cell.decode() for key, cell in cells.items()})


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def escape(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula. Reading removes it."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def write_csv(stream: TextIO, rows: Iterable[Iterable[str | float]]) -> None:
    writer = csv.writer(stream)
    writer.writerows([escape(c) if isinstance(c, str) else c for c in row] for row in rows)
