"""Tell a file's format from its first bytes, and read it within the limits of size."""

import bz2
import gzip
import lzma
import re
import zipfile
from io import BufferedReader, BytesIO
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from leakbench._utils.errors import UsageError
from leakbench.data.reading.cells import MAX_BYTES, Cells, check_bytes, check_shape, typed_cells
from leakbench.data.reading.delimited import read_delimited

_PACKERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


def read_cells(
    path: Path,
    anchor: str,
    encoding: str | None = None,
    sheet: str | None = None,
    likely_encoding: str = "utf-8",
) -> Cells:
    """The header is the first row that names the column `anchor`."""
    if not path.exists():
        raise UsageError(f"{path} is not there.")
    try:
        cells = _read(path, anchor, encoding, sheet, likely_encoding)
        if not len(cells):
            raise UsageError("There is a header, but no rows.")
    except MemoryError:
        raise
    except UsageError as error:
        raise type(error)(f"{path}: {error}") from error
    except Exception as error:  # each format's library has its own kinds
        raise UsageError(f"{path}: It cannot be read: {error}") from error
    return cells


def format_of(path: Path) -> str:
    """One of parquet, feather, workbook and text, which may be packed."""
    if path.is_dir():
        return "parquet"
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            return "workbook" if _WORKBOOK_PARTS.intersection(archive.namelist()) else "text"
    starts = {b"PAR1\x15": "parquet", b"ARROW1\0": "feather", b"\xd0\xcf\x11\xe0": "workbook"}
    return next((name for magic, name in starts.items() if start.startswith(magic)), "text")


def is_json_lines(content: bytes) -> bool:
    return bool(re.match(rb'\s*\{\s*"', content))


def unpacked(path: Path) -> bytes:
    """A packed file is measured first, without keeping any of it."""
    with _open(path) as file:
        size = path.stat().st_size if isinstance(file, BufferedReader) else file.seek(MAX_BYTES + 1)
    check_bytes(size)
    with _open(path) as file:
        return file.read(size)


def packed_like(path: Path, content: bytes) -> bytes:
    """The inverse of `unpacked`."""
    sink = BytesIO()
    with _open(path) as file:
        if isinstance(file, zipfile.ZipExtFile):
            with zipfile.ZipFile(sink, "w") as archive:
                archive.writestr(file.name, content)
            return sink.getvalue()
        packers: dict[type, Any] = {gzip.GzipFile: gzip, bz2.BZ2File: bz2, lzma.LZMAFile: lzma}
        return packers[type(file)].compress(content) if type(file) in packers else content


def _read(path: Path, anchor: str, encoding: str | None, sheet: str | None, likely: str) -> Cells:
    check_bytes(path.stat().st_size)
    form = format_of(path)
    if form == "workbook":
        from leakbench.data.reading.workbooks import read_workbook

        return read_workbook(path, anchor, sheet)
    if sheet is not None:
        raise UsageError("It is no workbook, so it has no sheets.")
    if form != "text":
        return _read_parquet(path) if form == "parquet" else _read_feather(path)
    raw, encoding = as_utf8(unpacked(path), encoding, likely)
    if re.match(rb'\s*\[\s*\{\s*"', raw):
        raise UsageError("It is one JSON array. Save it with one object a line, or as CSV.")
    if is_json_lines(raw):
        from pyarrow import json

        return typed_cells(json.read_json(pa.BufferReader(raw), json.ReadOptions(False, 1 << 24)))
    return read_delimited(raw, anchor, encoding)


def as_utf8(raw: bytes, encoding: str | None, likely: str = "utf-8") -> tuple[bytes, str]:
    """The content, and the encoding that it had."""
    import chardet

    if not encoding:
        # A few rows cannot tell code pages apart, so they get that of the file that they follow.
        known = None if likely.startswith("utf") else ["utf-8", "utf-8-sig", "utf-16", likely]
        guess = chardet.detect(
            raw, max_bytes=len(raw) + 1, include_encodings=known, exclude_encodings=["cp862"]
        )
        encoding = (guess["encoding"] or "utf-8").lower().replace("ascii", "utf-8")
    try:
        text = pa.transcoding_input_stream(pa.BufferReader(raw), encoding, "utf-8")
        return (raw if encoding == "utf-8" else text.read()).removeprefix(b"\xef\xbb\xbf"), encoding
    except (LookupError, UnicodeError) as error:
        raise UsageError(f"It is not text in the encoding {encoding!r}: {error}") from error


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        start = file.read(8)
    if not start.startswith(b"PK\x03\x04"):
        return next((o for magic, o in _PACKERS.items() if re.match(magic, start)), open)(
            path, "rb"
        )
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files of its own.
        files = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
        ]
        if len(files) != 1:
            raise UsageError(f"The archive must hold one file, not {len(files)}.")
        check_bytes(files[0].file_size)
        return archive.open(files[0])


def _read_parquet(path: Path) -> Cells:
    """Text that repeats stays a dictionary while it is read, and is never spelled out."""
    from pyarrow import dataset

    try:
        parts = dataset.dataset(path, format="parquet", partitioning="hive")
    except pa.ArrowInvalid as error:
        if not path.is_dir():
            raise
        raise UsageError("It is a folder, and not one of Parquet parts alone.") from error
    if not parts.files:
        raise UsageError("It is an empty folder.")
    groups = [group for part in parts.get_fragments() for group in part.row_groups]
    check_bytes(sum(group.total_byte_size for group in groups))
    check_shape(sum(group.num_rows for group in groups), len(parts.schema))
    texts = [f.name for f in parts.schema if re.fullmatch("(large_)?(string|binary)", str(f.type))]
    form = dataset.ParquetFileFormat(dictionary_columns=texts)
    table = dataset.dataset(path, format=form, partitioning="hive").to_table(use_threads=False)
    return typed_cells(table, schema=parts.schema)


def _read_feather(path: Path) -> Cells:
    """It does not state its unpacked size, so that is counted batch by batch."""
    with pa.OSFile(str(path)) as source:
        file, size = pa.ipc.open_file(source), 0
        for batch in map(file.get_batch, range(file.num_record_batches)):
            check_bytes(size := size + batch.nbytes)
        return typed_cells(file.read_all())
