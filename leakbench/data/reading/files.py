"""A user's table as cells of text, however it was saved. Nothing here interprets a value."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from codecs import BOM_UTF8
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from leakbench._utils.errors import UsageError
from leakbench.data.reading.headers import find_header, header_row, no_header

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 5_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp932", "gb18030"]
_HEADER_WITHIN = 50  # lines


@dataclass(frozen=True)
class Cells:
    frame: pd.DataFrame
    """Stripped strings, with "" for an empty cell."""
    separator: str = ""
    """Empty where a program spelled the numbers, and not a person's regional settings."""
    ends_with_newline: bool = True
    encoding: str = "utf_8"
    categorical: tuple[str, ...] = ()
    """The columns that the format itself declares to be categories."""
    texts: tuple[str, ...] = ()
    """Those that it declares to be text, in which digits are codes."""
    floats: tuple[str, ...] = ()
    """Those that it declares to be floats, which are ids only by their name."""
    target: str = ""
    """The target that the source names."""


def read_cells(path: Path, anchor: str) -> Cells:
    """The header is the first row that names the column `anchor`."""
    if not path.is_file():
        raise UsageError(f"{path} is {'a folder, not a file' if path.is_dir() else 'not there'}.")
    try:
        _check_size(path.stat().st_size)
        if path.suffix.lower() in (".parquet", ".pq"):
            cells = _read_parquet(path)
        elif path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
            cells = _read_workbook(path, anchor)
        else:
            cells = _read_text(path, anchor)
        if cells.frame.empty:
            raise UsageError("There is a header, but no rows.")
    except MemoryError:
        raise
    except UsageError as error:
        raise type(error)(f"{path}: {error}") from error
    except Exception as error:  # each format's library has its own kinds
        raise UsageError(f"{path}: It cannot be read: {error}") from error
    return cells


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"It holds over {MAX_BYTES / 1e9:g} GB, which is the limit.")
    if not size:
        raise UsageError("The file is empty.")


def _read_parquet(path: Path) -> Cells:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    _check_size(1 + sum(group.total_byte_size for group in groups))
    return cells_of(file.read())


def cells_of(table: Any, target: str = "") -> Cells:
    """A typed table as text, with what its types declare."""
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)

    def declared(*kinds: Any) -> tuple[str, ...]:
        return tuple(f.name.strip() for f in table.schema if any(k(f.type) for k in kinds))

    kept = [i for i, name in enumerate(table.column_names) if not name.startswith("__index_level")]
    texts = {str(i): _as_text(table[i]).fill_null("") for i in kept}
    frame = _tidy(pa.table(texts).to_pandas(), [table.column_names[i] for i in kept])
    return Cells(
        frame,
        categorical=declared(pa.types.is_dictionary),
        texts=declared(pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view),
        floats=declared(pa.types.is_floating),
        target=target,
    )


def _as_text(column: Any) -> Any:
    if pa.types.is_nested(column.type):
        column = pa.array([None if item is None else str(item) for item in column.to_pylist()])
    return column.cast(pa.large_string())


def _read_workbook(path: Path, anchor: str) -> Cells:
    with pd.ExcelFile(path, engine="calamine") as book:
        tops = {
            sheet: pd.read_excel(
                book, sheet, header=None, nrows=_HEADER_WITHIN, dtype=str, na_filter=False
            )
            .to_numpy()
            .tolist()
            for sheet in book.sheet_names
        }
        starts = {s: i for s, top in tops.items() if (i := header_row(top, anchor)) is not None}
        if len(starts) > 1:
            raise UsageError(f"The sheets {', '.join(starts)} all have {anchor!r}. Keep one.")
        if not starts:
            raise no_header(anchor, [row for top in tops.values() for row in top])
        ((sheet, start),) = starts.items()
        rows = pd.read_excel(book, sheet, header=None, dtype=str, na_filter=False)
    return Cells(_tidy(rows.iloc[start + 1 :], list(rows.iloc[start])))


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        if len(names := archive.namelist()) != 1:
            raise UsageError(f"The archive must hold one file, not {len(names)}.")
        return archive.open(names[0])


_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def _as_utf8(path: Path) -> tuple[bytes, str]:
    """The content, and the encoding that it had."""
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as opened:
        raw = opened.read(MAX_BYTES + 1)
    _check_size(len(raw))
    readings = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    # They come best first, by how much they look like prose. A table of names often does not.
    decoded = min(readings, key=lambda r: "utf_8" not in r.could_be_from_charset, default=None)
    if decoded is None:
        raise UsageError("It is not text in a known encoding. Save it as CSV in UTF-8.")
    if "utf_8" in decoded.could_be_from_charset:
        return raw.removeprefix(BOM_UTF8), "utf_8"
    return decoded.output(), decoded.encoding


def _read_text(path: Path, anchor: str) -> Cells:
    raw, encoding = _as_utf8(path)
    lines = list(islice(io.TextIOWrapper(io.BytesIO(raw), "utf-8", newline=""), _HEADER_WITHIN))
    separator, start, header, body = find_header(lines, anchor)

    # To Arrow, a quote after a space is an ordinary character.
    spaced, start_of_rows = f'{separator} "', len("".join(lines[:body]).encode())
    content: Any = memoryview(raw)[start_of_rows:] or b"\n"
    if spaced in lines[start]:
        content = bytes(content).replace(spaced.encode(), f'{separator}"'.encode())

    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if not row.text.strip(f' \t"\x1a{separator}'):
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(i) for i in range(len(header))]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged_row
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        raise _ragged(ragged[0], raw, start) from error
    rows = table.to_pandas()
    if raw.count(b"\n") > body + len(rows):
        _refuse_swallowed_rows(rows, separator, raw)
    return Cells(_tidy(rows, header), separator, raw.endswith((b"\n", b"\r")), encoding)


def _refuse_swallowed_rows(rows: pd.DataFrame, separator: str, raw: bytes) -> None:
    """A quote that opens by accident makes one cell of all lines up to the next quote."""
    for _, cells in rows.items():
        for cell in cells[cells.str.contains("\n", regex=False)]:
            first, *inner = cell.strip().splitlines() or [""]
            whole = sum(line.count(separator) >= rows.shape[1] - 1 for line in inner)
            if whole >= max(0.9 * len(inner), 1 if rows.shape[1] > 2 else 3):
                line = 1 + raw.count(b"\n", 0, max(raw.find(f'"{first}'.encode()), 0))
                raise UsageError(
                    f"A quote on line {line}, before {first[:30]!r}, is not closed there, so the "
                    "next rows would become part of that cell. Close or remove it."
                )


def _ragged(row: Any, raw: bytes, header_line: int) -> UsageError:
    text = row.text.encode()
    is_last = raw.rstrip().endswith(text.rstrip())
    found = re.search(rb"(?m)^" + re.escape(text.rstrip()) + rb"\s*$", raw)
    line = 1 + raw.count(b"\n", 0, found.start()) if found else header_line + 1 + row.number
    cause = "Quote a value that holds the separator, and remove any notes or totals."
    if is_last and row.actual_columns < row.expected_columns:
        cause = "The file is cut off mid-row, or ends with a note."
    return UsageError(
        f"Line {line} has {row.actual_columns} cells, but the header has {row.expected_columns}: "
        f"{row.text[:60]!r}. {cause}"
    )


def _tidy(rows: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """Without padding, empty rows, repeats of the header, or columns that hold nothing at all."""
    header = [name.strip() for name in header]
    _check_names(header)
    columns, blank, repeat = {}, True, True
    for position, name in enumerate(header):
        values = rows.iloc[:, position].str.strip()
        is_empty = values == ""
        blank, repeat = blank & is_empty, repeat & (values == name)
        if name or not is_empty.all():
            columns[name or f"(column {position + 1})"] = values
    return pd.DataFrame(columns)[~(blank | repeat)].reset_index(drop=True)


def _check_names(names: list[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise UsageError(f"It has {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")
    if twice := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise UsageError(f"The column name {twice[0]!r} is a duplicate. Rename one of them.")
