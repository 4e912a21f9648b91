"""CSV files as people type them or save them from a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from oddframe.errors import TableError

MAX_BYTES = 100_000_000

_DELIMITERS = ",;\t"
_MOST_TITLE_ROWS = 50
_LAST_LINE = "\ud800"  # No UTF-8 file holds it.
# A spreadsheet that expects semicolons starts a new cell after each.
_FORMULA = re.compile(r"(^|;)(?='*[=+\-@\t\r])")
_GUARDED_FORMULA = re.compile(r"(^|;)'(?='*[=+\-@\t\r])")
_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}(?P<mark>[.,' \u00a0\u202f\u2019])[0-9]{3}(?:(?P=mark)[0-9]{3})*"
    r"(?:(?!(?P=mark))[.,][0-9]+)?"
)
# 1:30 could be minutes or hours, but 1:30.5, as spreadsheets write it, could not.
_CLOCK = re.compile(r"(?:([0-9]+):|(?=.*[.,]))([0-5]?[0-9]):([0-5]?[0-9](?:[.,][0-9]+)?)")


@dataclass(frozen=True)
class Table:
    """`columns` is the set that the header matched."""

    path: Path
    text: str = field(repr=False)
    delimiter: str
    places: dict[str, int]  # of the wanted columns
    width: int
    first_line: int

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.places)

    @property
    def rows(self) -> Iterator["Row"]:
        header = [_column_name(column) for column in self.places]
        for line, cells in _records(self.path, self.text, self.delimiter):
            if line < self.first_line:
                continue
            wanted = {name: cells[i] if i < len(cells) else "" for name, i in self.places.items()}
            row = Row(self, line, wanted)
            if any(_PLAIN.fullmatch(cell) for cell in cells[self.width :]):
                raise row.error(
                    "it has more numbers than the table has columns; "
                    "write decimals with a point, and name every column."
                )
            # Files that were joined repeat their header.
            repeat = all(map(str.__eq__, map(_column_name, wanted.values()), header))
            if any(wanted.values()) and not repeat:
                yield row

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those used by the numbers that can be read in only one way."""
        cells = (cell for row in self.rows for cell in row.cells.values())
        sure = (cell for cell in cells if _PLAIN.fullmatch(cell) and not _GROUPED.fullmatch(cell))
        return {mark for cell in sure for mark in ".," if mark in cell}


@dataclass(frozen=True, slots=True)
class Row:
    """The wanted cells of one line, by column name."""

    table: Table
    line: int
    cells: dict[str, str]

    def error(self, cause: str) -> TableError:
        return line_error(self.table.path, self.line, cause)

    def text(self, column: str) -> str:
        return _GUARDED_FORMULA.sub(r"\1", self._cell(column))

    def number(self, column: str) -> float:
        """A finite number, with a decimal point or a decimal comma."""
        return self._number(column, self._cell(column), "write a plain number, such as 12.5")

    def whole_number(self, column: str) -> int:
        """A count from 0, such as a frame number."""
        way_out = "write a whole number of 0 or more"
        value = self._number(column, self._cell(column), way_out, whole=True)
        if value < 0 or not value.is_integer():
            raise self._bad(column, way_out)
        return int(value)

    def seconds(self, column: str) -> float:
        """A time from 0, in seconds or as H:MM:SS."""
        cell = self._cell(column)
        if clock := _CLOCK.fullmatch(cell):
            return float(clock[1] or 0) * 3600 + int(clock[2]) * 60 + _decimal(clock[3])
        way_out = "write the time into the clip as seconds or as H:MM:SS, such as 90 or 0:01:30"
        value = self._number(column, cell.removesuffix("s").rstrip(), way_out)
        if value < 0:
            raise self._bad(column, way_out)
        return value

    def _number(self, column: str, cell: str, way_out: str, whole: bool = False) -> float:
        cell = cell.replace("\u2212", "-")
        value = _decimal(cell) if _PLAIN.fullmatch(cell) else math.nan
        if grouped := _GROUPED.fullmatch(cell):
            mark = grouped["mark"]
            thousands = _decimal(cell.replace(mark, ""))
            if math.isnan(value) or (whole and not value.is_integer()):
                value = thousands
            elif not self._is_decimal_mark(mark, whole):
                raise self._bad(column, f"write {thousands:g} or {value:g}, whichever is meant")
        if not math.isfinite(value):
            raise self._bad(column, way_out)
        return value

    def _is_decimal_mark(self, mark: str, whole: bool) -> bool:
        """Whether 1,250 or 1.250 is safely less than two."""
        if self.table.decimal_marks or whole:
            return self.table.decimal_marks == {mark}
        return mark == "." or self.table.delimiter == ";"

    def _cell(self, column: str) -> str:
        if not self.cells[column]:
            raise self.error(f"{column} is empty; fill it in, or delete the row.")
        return self.cells[column]

    def _bad(self, column: str, way_out: str) -> TableError:
        return self.error(f"{column} is {self.cells[column][:40]!r}; {way_out}.")


def read_table(path: str | Path, *column_sets: Sequence[str], headless: bool = False) -> Table:
    """Read the first of the column sets that the header holds, and ignore other columns.

    With `headless`, a table of numbers may lack the header, and is then in the first set's order.
    """
    path = Path(path)
    text = _read_text(path)
    in_order = {column: place for place, column in enumerate(column_sets[0])}
    for delimiter in _DELIMITERS:
        # With the wrong delimiter, quotes need not make sense.
        for line, cells in islice(_records(path, text, delimiter, check=False), _MOST_TITLE_ROWS):
            header = [_column_name(cell) for cell in cells]
            for columns in column_sets:
                counts = [header.count(_column_name(column)) for column in columns]
                if all(counts) and max(counts) > 1:
                    twice = columns[counts.index(max(counts))]
                    raise line_error(path, line, f"two columns are named {twice}; rename one.")
                if all(counts):
                    places = {column: header.index(_column_name(column)) for column in columns}
                    return Table(path, text, delimiter, places, len(cells), line + 1)
            if headless and len(cells) > 1 and _PLAIN.fullmatch(cells[0]):
                return Table(path, text, delimiter, in_order, len(cells), line)
            if headless and sum(map(bool, cells)) >= len(in_order):
                break  # It is a header, and its columns may be in any order.
    if not text.strip():
        raise TableError(f"{path} is empty; save or export it again.")
    wanted = " or ".join(",".join(columns) for columns in column_sets)
    raise TableError(f"{path} has no header with the columns {wanted}; put one above the rows.")


def line_error(path: Path, line: int, cause: str) -> TableError:
    return TableError(f"{path}, line {line}: {cause}")


def spreadsheet_text(name: str) -> str:
    """Keep a spreadsheet from running the text as a formula. `Row.text` undoes it."""
    return _FORMULA.sub(r"\1'", name)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise TableError(f"{path} is over the limit of 100 MB for a table; split it.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise TableError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except UnicodeDecodeError as error:
        raise TableError(f'{path} is not UTF-8 text; save it as "CSV UTF-8".') from error


def _records(
    path: Path, text: str, delimiter: str, check: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line on which it starts."""
    lines = chain(io.StringIO(text, newline=""), [_LAST_LINE])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):  # A cell of over 128 kB.
        for cells in reader:
            if cells == [_LAST_LINE]:
                return
            if cells and cells[-1].endswith(_LAST_LINE):
                break
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    if check:
        raise line_error(path, line, 'a quotation mark (") is never closed; close or remove it.')


def _column_name(cell: str) -> str:
    return re.sub(r"\((s|sec|seconds)\)|[\s_#-]", "", cell.casefold())


def _decimal(cell: str) -> float:
    return float(cell.replace(",", "."))
