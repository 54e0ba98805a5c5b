"""The small JSON files that a model store keeps beside its models."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec

from nextcast.models.errors import NextcastError, newer_format
from nextcast.models.events import Kind

FORMAT = 1
VERSION_PATTERN = r"\A[A-Za-z0-9][A-Za-z0-9._+-]{0,99}\Z"  # a version is part of a file name
Version = Annotated[str, msgspec.Meta(pattern=VERSION_PATTERN)]


def now() -> datetime:
    return datetime.now(UTC)


class Versioned(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT


class Accuracy(msgspec.Struct, frozen=True):
    """Shares between 0 and 1."""

    mean_reciprocal_rank: float
    recall: dict[int, float]  # by list length


class Trial(msgspec.Struct, frozen=True):
    """A candidate beside the current model, on events later than any that it was trained on."""

    against: str
    targets: int
    candidate: Accuracy
    current: Accuracy
    standard_error: float  # of the difference in mean reciprocal rank


class Decision(msgspec.Struct, frozen=True):
    time: datetime
    reason: str


class Entry(Versioned, frozen=True):
    """`<kind>/versions/<version>.json`, written once the model file is complete."""

    kind: Kind
    version: Version
    sha256: str
    created: datetime
    origin: str  # what it was trained on
    trial: Trial | None = None
    decisions: tuple[Decision, ...] = ()


class Promotions(Versioned, frozen=True):
    """`<kind>/current.json`. The last version serves, and a rollback removes it."""

    versions: tuple[Version, ...] = ()


class Drift(Versioned, frozen=True):
    """`<kind>/drift.json`: a worker saw accuracy fall, and asks for retraining."""

    time: datetime
    version: str


def encode(record: Versioned) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record)) + b"\n"


def decode[Record: Versioned](data: bytes, shape: type[Record], place: str) -> Record:
    try:
        if (found := msgspec.json.decode(data, type=Versioned).format) > FORMAT:
            raise newer_format(place, found, FORMAT)
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise NextcastError(f"{place} is damaged ({error}); restore it or delete it") from None
