"""A text file in blocks of whole lines."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nextcast.models.errors import NextcastError
from nextcast.models.read_ahead import read_ahead
from nextcast.producers.logs.source import Source
from nextcast.producers.logs.tables.table import NotALog

BLOCK_BYTES = 2**23
MAX_LINE_CHARACTERS = 2**24
_HEAD_BYTES = 2**17


class Block(NamedTuple):
    text: str  # ends with a line end
    first_line: int
    lines: int
    done: float  # the share of the file, to the end of this block

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text[:-1].split("\n"), self.first_line)


@dataclass(frozen=True)
class Text:
    source: Source
    encoding: str

    @cached_property
    def head(self) -> str:
        """The start of the file, enough to recognise it by."""
        return next(self._decode(_HEAD_BYTES, "replace"), ("", 0))[0]

    def blocks(self) -> Iterator[Block]:
        return read_ahead(self._blocks())

    def _blocks(self) -> Iterator[Block]:
        line, rest = 1, ""
        for decoded, done in self._decode(BLOCK_BYTES):
            end = len(decoded) if done == 1 else decoded.rfind("\n") + 1
            if not end and done < 1:
                rest += decoded
                if len(rest) > MAX_LINE_CHARACTERS:
                    raise NotALog(
                        f"{self.source.name} line {line}: longer than {MAX_LINE_CHARACTERS:,} "
                        "characters; a log has one row to a line"
                    )
                continue
            text, rest = rest + decoded[:end], decoded[end:]
            text += "" if text.endswith("\n") else "\n"
            block = Block(text, line, text.count("\n"), done)
            line += block.lines
            yield block

    def whole(self) -> str:
        self.source.require_fits_in_memory()
        return "".join(text for text, _ in self._decode(BLOCK_BYTES))

    def _decode(self, step: int, errors: str = "strict") -> Iterator[tuple[str, float]]:
        codec = codecs.getincrementaldecoder(self.encoding)(errors)
        decoder = io.IncrementalNewlineDecoder(codec, translate=True)
        size = self.source.size
        for start in range(0, size, step):
            try:
                text = decoder.decode(self.source.read(start, step), start + step >= size)
            except UnicodeError as error:
                raise self._undecodable(start, error) from error
            yield text if start else text.removeprefix("\ufeff"), min(1, (start + step) / size)

    def _undecodable(self, start: int, error: UnicodeError) -> NextcastError:
        end = start + getattr(error, "start", 0)
        blocks = range(0, end, BLOCK_BYTES)
        line = 1 + sum(self.source.read(s, min(BLOCK_BYTES, end - s)).count(b"\n") for s in blocks)
        return NextcastError(f"{self.source.name} line {line}: {not_text(self.encoding)}")


def not_text(encoding: str) -> str:
    return f"not {encoding} text; name its encoding, as in --encoding cp1252 or --encoding utf-16"
