"""CSV files as people type them or save them from a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from oddframe.errors import TableError

MAX_BYTES = 100_000_000

_DELIMITERS = ",;\t"
_MOST_TITLE_ROWS = 50
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_DECIMAL = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,' \u00a0\u202f\u2019])[0-9]{3}(\1[0-9]{3})*")
_CLOCK = re.compile(r"([0-9]+):([0-5]?[0-9]):([0-5]?[0-9](?:[.,][0-9]+)?)")


@dataclass(frozen=True, slots=True)
class Row:
    """The wanted cells of one line, by column name."""

    path: Path
    line: int
    cells: dict[str, str]
    delimiter: str

    def error(self, cause: str) -> TableError:
        return TableError(f"{self.path}, line {self.line}: {cause}")

    def text(self, column: str) -> str:
        cell = self._cell(column)
        return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

    def number(self, column: str) -> float:
        """A finite number, with a decimal point or a decimal comma."""
        cell = self._cell(column).replace("\u2212", "-")
        if not _DECIMAL.fullmatch(cell) or not math.isfinite(value := _decimal(cell)):
            raise self.error(f"{column} is {cell!r}; write a plain number, such as 12.5.")
        # Where commas separate the cells, a spreadsheet's comma in a number groups thousands.
        if "," in cell and self.delimiter == "," and _THOUSANDS.fullmatch(cell):
            raise self.error(
                f"{column} is {cell!r}, which could be {cell.replace(',', '')} or {value:g}; "
                "write it as one of those."
            )
        return value

    def whole_number(self, column: str) -> int:
        """A count from 0, such as a frame number."""
        cell = self._cell(column)
        if _THOUSANDS.fullmatch(cell):
            digits = re.sub("[^0-9]", "", cell)
            if cell[-4:] in (".000", ",000") and len(digits) <= 6:
                raise self.error(
                    f"{column} is {cell!r}, which could be {digits} or {cell[:-4]}; "
                    "write it as one of those."
                )
            cell = digits
        if not _DECIMAL.fullmatch(cell) or not (value := _decimal(cell)).is_integer() or value < 0:
            raise self.error(f"{column} is {cell!r}; write a whole number of 0 or more.")
        return int(value)

    def seconds(self, column: str) -> float:
        """A time from 0, in seconds or as H:MM:SS."""
        cell = self._cell(column)
        if clock := _CLOCK.fullmatch(cell):
            return float(clock[1]) * 3600 + int(clock[2]) * 60 + _decimal(clock[3])
        if not _DECIMAL.fullmatch(cell) or cell.startswith("-"):
            raise self.error(
                f"{column} is {cell!r}; write the time into the clip as seconds or as H:MM:SS, "
                "such as 90 or 0:01:30."
            )
        return self.number(column)

    def _cell(self, column: str) -> str:
        if not self.cells[column]:
            raise self.error(f"{column} is empty; fill it in, or delete the row.")
        return self.cells[column]


@dataclass(frozen=True)
class Table:
    """`columns` is the set that the header matched. `rows` can be read once."""

    columns: tuple[str, ...]
    rows: Iterator[Row]


def read_table(path: str | Path, *column_sets: Sequence[str], headless: bool = False) -> Table:
    """Read the first of the column sets that the header holds, and ignore other columns.

    With `headless`, a file may lack the header; its numbers are then in the first set's order.
    """
    path = Path(path)
    text = _read_text(path)
    for delimiter in _DELIMITERS:
        records = _records(path, text, delimiter)
        for line, cells in islice(records, _MOST_TITLE_ROWS):
            header = [_column_name(cell) for cell in cells]
            for columns in column_sets:
                if set(columns) <= set(header):
                    places = {column: header.index(column) for column in columns}
                    return Table(tuple(columns), _rows(path, records, places, delimiter))
    wanted = " or ".join(",".join(columns) for columns in column_sets)
    raise TableError(f"{path} has no header with the columns {wanted}; add it as the first line.")


def spreadsheet_text(name: str) -> str:
    """Keep a spreadsheet from running the text as a formula. `Row.text` undoes it."""
    return "'" + name if _FORMULA.match(name) else name


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TableError(f"{path} is over the limit of 100 MB for a table; split it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TableError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except UnicodeDecodeError as error:
        raise TableError(f'{path} is not UTF-8 text; save it as "CSV UTF-8".') from error


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield reader.line_num, cells


def _rows(
    path: Path, records: Iterator[tuple[int, list[str]]], places: dict[str, int], delimiter: str
) -> Iterator[Row]:
    for line, cells in records:
        wanted = {name: cells[i] if i < len(cells) else "" for name, i in places.items()}
        yield Row(path, line, wanted, delimiter)


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.casefold())


def _decimal(cell: str) -> float:
    return float(cell.replace(",", "."))
