"""The options that decide how phone numbers reach Kafka."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from nextcast.stream_app.cli.option import option

if TYPE_CHECKING:
    from nextcast.producers.sender.hashing import NumberHasher


@dataclass(frozen=True)
class HashOptions:
    hash_key_file: Annotated[
        Path | None,
        option("hash-key-file", "Key for hashing phone numbers. Default: this account's own."),
    ] = None
    keep_numbers: Annotated[bool, option("keep-numbers", "Do not hash phone numbers.")] = False

    def hasher(self) -> NumberHasher | None:
        from nextcast.producers.sender.hashing import NumberHasher

        return None if self.keep_numbers else NumberHasher(self.hash_key_file)
