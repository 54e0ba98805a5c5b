"""A record that could not be used, as it travels on the `rejected` topic."""

import base64
from typing import Literal, Self

import msgspec

from nextcast.models.errors import NextcastError
from nextcast.models.versioned import decode_versioned

VERSION = 1
KEPT_BYTES = 65_536  # of the key and of the value; four times the largest event
_KEPT_REASON = 300  # characters; a decoder's reason can quote the record


class Rejected(msgspec.Struct, frozen=True, gc=False):
    """Why a record was refused, where it lay, and its bytes."""

    version: int
    id: str  # topic:partition:offset
    reason: str
    topic: str
    partition: int
    offset: int
    arrival: int  # epoch milliseconds
    size: int  # bytes in the original value
    backfill: bool
    encoding: Literal["utf-8", "base64"]  # of `key` and `value`
    key: str | None
    value: str | None

    @classmethod
    def of(
        cls,
        reason: str,
        origin: tuple[str, int, int],
        key: bytes | None,
        value: bytes | None,
        arrival: int,
        backfill: bool = False,
    ) -> Self:
        """`origin` is the record's topic, partition and offset."""
        kept = [data and data[:KEPT_BYTES] for data in (key, value)]
        encoding: Literal["utf-8", "base64"] = "utf-8"
        try:
            texts = [None if data is None else data.decode() for data in kept]
        except UnicodeDecodeError:
            encoding = "base64"
            texts = [None if data is None else base64.b64encode(data).decode() for data in kept]
        name, size = ":".join(map(str, origin)), len(value or b"")
        return cls(
            VERSION, name, reason[:_KEPT_REASON], *origin, arrival, size, backfill, encoding, *texts
        )

    @property
    def whole(self) -> bool:
        return self.size <= KEPT_BYTES

    def original(self) -> tuple[bytes | None, bytes | None]:
        """The record's key and value."""
        return self._bytes(self.key), self._bytes(self.value)

    def _bytes(self, text: str | None) -> bytes | None:
        if text is None:
            return None
        return text.encode() if self.encoding == "utf-8" else base64.b64decode(text)


def decode_rejected(record: bytes) -> Rejected:
    try:
        rejected = decode_versioned(record, Rejected, "a rejected record", VERSION)
        rejected.original()
    except (ValueError, RecursionError) as error:
        raise NextcastError(f"a record on the rejected topic is not one of ours: {error}") from None
    return rejected
