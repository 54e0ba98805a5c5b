"""Reading stored records that carry their format's version."""

from types import ModuleType

import msgspec

from nextcast.models.errors import newer_format


class _Header(msgspec.Struct):
    version: int = 0
    format: int = 0  # the same, in files whose `version` would be taken for the model's


def decode_versioned[Stored](
    data: bytes, stored: type[Stored], what: str, newest: int, codec: ModuleType = msgspec.json
) -> Stored:
    """Refuse a later release's record before its fields are read. Damage raises DecodeError."""
    header = codec.decode(data, type=_Header)
    if (found := header.version or header.format) > newest:
        raise newer_format(what, found, newest)
    record: Stored = codec.decode(data, type=stored)
    return record
