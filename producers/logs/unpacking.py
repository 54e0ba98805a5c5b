"""Compressed files and archives to the plain files in them."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import IO, Any

from nextcast.models.errors import NextcastError
from nextcast.producers.logs.source import Progress, Source, is_hidden, owners_of

MAX_NESTING = 4  # layers of compression and archive
MAX_EXPANSION = 1000  # times the packed size, for whatever unpacks to more than _ALWAYS_UNPACKED
_ALWAYS_UNPACKED = 2**28
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
_DAMAGE = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zstd.ZstdError)


def unpack(source: Source, progress: Progress, depth: int = 0) -> Iterator[Source]:
    limit = max(_ALWAYS_UNPACKED, source.size * MAX_EXPANSION)
    try:
        contents = _contents(source, limit)
        if contents is None:
            yield source
            return
        if depth == MAX_NESTING:
            raise NextcastError(f"{source.name}: packed over {MAX_NESTING} deep; unpack it first")
        for packed in contents:
            with spooled(packed.file, packed.name, limit, progress) as file:
                limit -= file.tell()
                yield from unpack(replace(packed, file=file), progress, depth + 1)
    except (*_DAMAGE, tarfile.TarError, zipfile.BadZipFile) as error:
        cure = "check that it is whole, and that TMPDIR has room"
        raise NextcastError(f"{source.name}: cannot be unpacked ({error}); {cure}") from error


def _contents(source: Source, limit: int) -> Iterator[Source] | None:
    """The streams packed in a file, or None for a file that is read as it is."""
    head = source.read(0, 262)
    source.file.seek(0)
    for magic, decompress in _DECOMPRESSORS.items():
        if re.match(magic, head):
            return iter([replace(source, file=decompress(source.file))])
    if head[257:] == b"ustar":
        tar = tarfile.open(fileobj=source.file, mode="r:")  # noqa: SIM115 (owns nothing)
        return _members(source, [m.name for m in tar if m.isfile()], tar.extractfile)
    if head.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(source.file)
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise _expands_too_much(source.name)
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
        is_workbook = "[Content_Types].xml" in names or "content.xml" in names
        return None if is_workbook else _members(source, names, archive.open)
    return None


def _members(archive: Source, names: list[str], read: Callable[[str], Any]) -> Iterator[Source]:
    names = sorted({name for name in names if not is_hidden(PurePath(name))})
    alone = len(names) == 1
    for name, owner in zip(names, owners_of([PurePath(name) for name in names]), strict=True):
        found = archive.found or not alone
        yield Source(f"{archive.name}/{name}", archive.owner if alone else owner, read(name), found)


@contextmanager
def spooled(
    stream: IO[bytes], name: str, limit: int | None, progress: Progress
) -> Iterator[IO[bytes]]:
    """A copy that has no name on disk, so nothing is left behind however the process ends."""
    with TemporaryFile() as file:
        while block := stream.read(2**22):
            file.write(block)
            progress(f"Loading {name}", file.tell(), None)
            if limit is not None and file.tell() > limit:
                raise _expands_too_much(name)
        file.flush()
        yield file


def _expands_too_much(name: str) -> NextcastError:
    return NextcastError(
        f"{name}: unpacks to over {MAX_EXPANSION} times its size; if it is a log, unpack it first"
    )
