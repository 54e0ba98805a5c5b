"""Files, folders, pipes and standard input to plain, seekable files."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nextcast.models.errors import NextcastError
from nextcast.producers.logs.source import Progress, Source, is_hidden, owners_of
from nextcast.producers.logs.unpacking import spooled, unpack


def open_sources(paths: Sequence[str | Path], progress: Progress) -> Iterator[Source]:
    """Each file under these paths. A source is closed when the next one is asked for."""
    files = _list_files([Path(path) for path in paths])
    for (path, found), owner in zip(files.items(), owners_of(list(files)), strict=True):
        if str(path) == "-":
            with spooled(sys.stdin.buffer, "standard input", None, progress) as file:
                yield from unpack(Source("standard input", "stdin", file, False), progress)
            continue
        with path.open("rb") as stream:
            source = Source(str(path), owner, stream, found)
            if path.is_file():
                yield from unpack(source, progress)
            else:
                with spooled(stream, source.name, None, progress) as file:
                    yield from unpack(replace(source, file=file), progress)


def _list_files(paths: list[Path]) -> dict[Path, bool]:
    files: dict[Path, bool] = {}
    for path in paths:
        if path.is_dir():
            inside = (p for p in sorted(path.rglob("*")) if not is_hidden(p.relative_to(path)))
            if not (found := [p for p in inside if p.is_file()]):
                raise NextcastError(f"{path}: the folder holds no files; check the path")
            files |= {p: files.get(p, True) for p in found}
        elif path.exists() or str(path) == "-":
            files[path] = False
        else:
            raise NextcastError(f"{path}: no such file or folder; check the path")
    return files
