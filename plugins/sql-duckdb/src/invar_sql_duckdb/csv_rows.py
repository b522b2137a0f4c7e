"""Reading CSV files as people save them, strictly.

DuckDB's own reader guesses: it skips first lines, takes `#` for a comment, and reads a file with one ragged row as a
single column. So the rows are read here, and DuckDB gets a copy in one fixed dialect.
"""

import csv
import gzip
import re
import unicodedata
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TextIO
from urllib.parse import unquote

from invar_sql_duckdb.data_files import unreadable

MAX_ROW_BYTES = 16 * 2**20
_MAX_COLUMNS = 2000
_DELIMITERS = ",;\t|"


def write_plain(files: Sequence[Path], copy: Path) -> tuple[list[str], bool]:
    """Write the rows of all `files` to `copy`, with no header. Gives the names, and whether a file has semicolons."""
    columns: dict[str, str] = {}
    delimiters: set[str] = set()
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    with copy.open("w", encoding="utf-8", newline="") as output:
        writer = csv.writer(output, quoting=csv.QUOTE_ALL)
        for file in files:
            with closing(_rows(file, delimiters)) as rows:
                header = next(rows)
                partitions = _partitions(file, header)
                names, values = [*header, *partitions], list(partitions.values())
                places = {name.casefold(): place for place, name in enumerate(names)}
                columns = columns or {name.casefold(): name for name in names}
                if places.keys() != columns.keys():
                    raise unreadable(
                        f"{file} has other columns than {files[0]}, so they are not one table. "
                        "To make a table of each file, name their folder"
                    )
                order = [places[name] for name in columns]
                is_as_written = not values and order == sorted(order)
                whole = (row + values for row in rows)
                writer.writerows(rows if is_as_written else ([row[place] for place in order] for row in whole))
    return list(columns.values()), ";" in delimiters


def _partitions(file: Path, header: Sequence[str]) -> dict[str, str]:
    own = {name.casefold() for name in header}
    pairs = (map(unquote, part.split("=", 1)) for part in file.parent.parts if re.match(r"\w+=", part))
    nulls = ("NULL", "__HIVE_DEFAULT_PARTITION__")
    return {key: "" if value in nulls else value for key, value in pairs if key.casefold() not in own}


def _rows(file: Path, delimiters: set[str]) -> Generator[list[str], None, None]:
    """The header, then every row that is not blank. Its delimiter is added to `delimiters`."""
    try:
        with (gzip.open if file.suffix.lower() == ".gz" else open)(
            file, "rt", encoding="utf-8-sig", newline=""
        ) as text:
            yield from _parsed(file, text, delimiters)
    except UnicodeDecodeError:
        raise unreadable(f'{file} is not in UTF-8. Save it as UTF-8, which Excel calls "CSV UTF-8"') from None
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(f"{file} cannot be read: {error}") from None


def _parsed(file: Path, text: TextIO, delimiters: set[str]) -> Iterator[list[str]]:
    """No message quotes a row, which may hold a masked value."""
    lines = enumerate(text)
    skipped, first = next(((at, line) for at, line in lines if not _is_preamble(line)), (0, ""))
    if not first:
        raise unreadable(f"{file} is empty. A CSV file starts with the names of its columns")
    if "\0" in first:
        raise unreadable(f'{file} is not text in UTF-8. Save it as UTF-8, which Excel calls "CSV UTF-8"')
    second = next(text, "")
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in (first, second)]
    # A header of one name has no delimiter. The next line then shows whether it is a title.
    delimiter = max(_DELIMITERS, key=lambda it: (unquoted[0].count(it), unquoted[1].count(it) * (it != "|")))
    delimiters.add(delimiter)
    is_padded = first.count(f"{delimiter} ") == first.count(delimiter) > 0
    reader = csv.reader(
        chain([first, second] if second else [first], text),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=is_padded,
    )
    ended = 0
    try:
        header = _names(file, next(reader), skipped + 1)
        yield header
        width, blanks, ended = len(header), 0, reader.line_num
        for row in reader:
            if not "".join(row).strip():
                blanks += 1
                # In a table of one column, this is how a NULL is written.
                if width == 1 and row == [""]:
                    yield from [[""]] * blanks
                    blanks = 0
            elif len(row) < width or (len(row) > width and "".join(row[width:]).strip()):
                raise unreadable(
                    f"{file}:{skipped + ended + 1}: this row has {len(row)} field(s), and the header on line "
                    f"{skipped + 1} has {width}. Put a value that holds {delimiter!r} in double quotes, and remove "
                    "any title, comment or footer"
                )
            else:
                if width == 1:
                    yield from [[""]] * blanks
                    blanks = 0
                yield row if len(row) == width else row[:width]
            ended = reader.line_num
    except csv.Error as error:
        advice = 'Close each double quote, and write one inside a value as ""'
        raise unreadable(f"{file}:{skipped + ended + 1}: {error}. {advice}") from None


def _is_preamble(line: str) -> bool:
    """A blank row, or Excel's hint at the delimiter."""
    return not line.strip(f'{_DELIMITERS}" \r\n') or bool(re.fullmatch(r"(?i)sep=.\s*", line))


def _names(file: Path, header: list[str], line: int) -> list[str]:
    names = [unicodedata.normalize("NFC", name).strip() for name in header]
    while names and not names[-1]:
        names.pop()
    if len(names) > _MAX_COLUMNS:
        raise unreadable(f"{file}:{line}: there are more than {_MAX_COLUMNS:,} columns")
    if not names or re.fullmatch(r"[-+]?\d[\d.,:/ -]*", names[0]):
        raise unreadable(f"{file}:{line}: this looks like a row of data. Add a first line that names the columns")
    names = [name or f"column{place}" for place, name in enumerate(names)]
    folded = [name.casefold() for name in names]
    if repeated := [place for place, name in enumerate(folded) if folded.index(name) != place]:
        raise unreadable(f"{file}:{line}: column {repeated[0] + 1} has the name of an earlier one; rename it")
    return names
