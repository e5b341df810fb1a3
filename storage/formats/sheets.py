"""A workbook's sheets as rows of text, so that one reader serves a table whether it is saved as xlsx or as CSV."""

import unicodedata
import warnings
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from mmtrack.errors import InputError
from storage.formats.tables import Row, read_rows, trimmed

LARGEST_BYTES = 50_000_000


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """The visible sheets by name. A text file is one sheet with no name."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: save it as .xlsx or CSV")
    if path.is_file() and path.stat().st_size > LARGEST_BYTES:
        raise InputError(f"{path}: is larger than a table's limit of {LARGEST_BYTES // 10**6} MB")
    return _workbook(path) if suffix in (".xlsx", ".xlsm") else {"": list(read_rows(path))}


def _workbook(path: Path) -> dict[str, list[Row]]:
    import openpyxl

    sheets = {}
    try:
        # It warns of styles and extensions that it would lose on saving.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Other programs often state them wrongly.
                    rows = enumerate((trimmed(list(map(_text, cells))) for cells in sheet.iter_rows()), 1)
                    sheets[sheet.title] = [Row(path, line, cells, sheet=sheet.title) for line, cells in rows if cells]
    except (BadZipFile, KeyError, ValueError, ParseError, OSError) as error:
        raise InputError(f"{path}: can't be read as a workbook ({error})") from error
    return sheets


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.year <= 1900:  # A time that was counted on past midnight.
        value = value.time()
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime):
        moment = value + timedelta(milliseconds=500)
        is_day = value.time() == time() and "h" not in cell.number_format.lower()
        return f"{moment:%Y-%m-%d}" if is_day else f"{moment:%Y-%m-%d %H:%M:%S}"
    return "" if value is None else unicodedata.normalize("NFC", str(value))
