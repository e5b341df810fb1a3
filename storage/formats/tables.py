"""The one reader of users' text files and of the tables in them, as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mmtrack.errors import InputError

# Commas come last: beside another separator they are decimal commas.
SEPARATORS = "\t;,"
SAMPLE_LINES = 100


@dataclass(frozen=True, slots=True)
class Row:
    """A row that holds something. Cells have no outer spaces, and empty ones at the end are dropped."""

    path: Path
    line: int
    """From 1."""
    cells: tuple[str, ...]
    decimal_comma: bool = False
    sheet: str = ""

    @property
    def place(self) -> str:
        return f"sheet {self.sheet!r}, row {self.line}" if self.sheet else f"line {self.line}"

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, {self.place}: {cause}")

    def text(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def is_number(self, column: int) -> bool:
        return math.isfinite(self._value(column))

    def number(self, column: int, what: str = "") -> float:
        """The finite number in a 0-based column, which errors call `what`."""
        value = self._value(column)
        if not math.isfinite(value):
            raise self._wrong(column, what, "a number")
        return value

    def whole(self, column: int, what: str = "") -> int:
        value = self._value(column)
        if not value.is_integer():
            raise self._wrong(column, what, "a whole number")
        return int(value)

    def _value(self, column: int) -> float:
        text = self.text(column).replace("−", "-")
        try:
            return float(text.replace(",", ".") if self.decimal_comma else text)
        except ValueError:
            return math.nan

    def _wrong(self, column: int, what: str, expected: str) -> InputError:
        found = repr(self.text(column)[:40]) if self.text(column) else "empty"
        return self.error(f"{what or f'column {column + 1}'} should be {expected}, but is {found}")


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with any kind of line end as a newline and accents composed."""
    try:
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_rows(path: Path) -> Iterator[Row]:
    """Rows separated by tabs, semicolons, commas or spaces. Titles and headers are rows like any other."""
    text = read_text(path)
    if hint := re.match(r'"?sep=(.)"?[^\n]*', text, re.IGNORECASE):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = _separator(text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if kept := trimmed(cells):
                yield Row(path, reader.line_num, kept, separator != ",")
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error


def numeric_rows(path: Path) -> Iterator[Row]:
    """The rows of a table of numbers, from the first that holds two numbers: those above are titles or a header."""
    started = False
    for row in read_rows(path):
        started = started or sum(map(row.is_number, range(len(row.cells)))) >= 2
        if started and row.cells != ("```",):
            yield row


def trimmed(cells: list[str]) -> tuple[str, ...]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return tuple(cells)


def _separator(text: str) -> str:
    lines = list(islice(filter(str.strip, io.StringIO(text)), SAMPLE_LINES))
    uses = {mark: sum(mark in line for line in lines) for mark in SEPARATORS}
    # A title may hold any mark, so the separator is the one that the most lines share.
    most = max(uses.values())
    if most * 4 < len(lines) or not most:
        return " "
    return next(mark for mark in SEPARATORS if uses[mark] >= 0.6 * most)
