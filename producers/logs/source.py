"""One file to read, and whose log it is."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from threading import Lock
from typing import IO

from nextcast.models.errors import NextcastError

Progress = Callable[[str, int, int | None], None]  # the stage, the work done, and its total

MAX_WHOLE_BYTES = 2**30  # of a file that can only be read whole
_SEEKING = Lock()
_SUFFIXES = re.compile(r"(?i)(?<=.)(\.[a-z][a-z0-9]{1,6})?(\.tar)?(\.(gz|bz2|xz|zstd?|zip))*$")


@dataclass(frozen=True)
class Source:
    """One file, ready to read. Readers seek before they read, so they can share it."""

    name: str  # for messages
    owner: str  # the user, where the rows name none
    file: IO[bytes]
    found: bool  # in a folder or archive, where not every file need be a log

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size

    def read(self, start: int, count: int) -> bytes:
        with _SEEKING:
            self.file.seek(start)
            return self.file.read(count)

    def require_fits_in_memory(
        self, cure: str = "split it, or save it as CSV or JSON Lines"
    ) -> None:
        if self.size > MAX_WHOLE_BYTES:
            raise NextcastError(
                f"{self.name}: a file of this kind is read whole, up to "
                f"{MAX_WHOLE_BYTES // 2**30} GiB; {cure}"
            )


def is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts)


def owners_of(paths: Sequence[PurePath]) -> list[str]:
    """Each file's name, with its folder where files of that name lie in several."""
    stems = [_SUFFIXES.sub("", path.name, count=1) for path in paths]
    folders = [os.path.dirname(os.path.abspath(path)) for path in paths]
    homes = defaultdict(set)
    for stem, folder in zip(stems, folders, strict=True):
        homes[stem].add(folder)
    roots = {stem: os.path.commonpath(list(found)) for stem, found in homes.items()}
    owners = (
        PurePath(folder, stem).relative_to(roots[stem]).as_posix()
        for stem, folder in zip(stems, folders, strict=True)
    )
    return [os.fsencode(owner).decode(errors="replace") for owner in owners]
