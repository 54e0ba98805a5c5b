"""Versions of each kind of model, and which of them serves."""

import hashlib
import re
from contextlib import suppress

from msgspec.structs import replace

from nextcast.models.engine.model import Model
from nextcast.models.errors import NextcastError
from nextcast.models.events import KINDS, Kind
from nextcast.models.model_file import base_model
from nextcast.models.store import records
from nextcast.models.store.files import Files
from nextcast.models.store.probe import load_and_try
from nextcast.models.store.records import Decision, Drift, Entry, Promotions, Trial, Versioned

_MAX_PROMOTIONS = 100  # how far back a rollback can go before it reaches the base model


class ModelStore:
    """A version of None stands for the base model, which ships in the package.

    Publishing writes the model, then its entry, then the list of promotions. Each write is atomic,
    so a crash at any point leaves the previous model serving.
    """

    def __init__(self, location: str) -> None:
        self.files = Files(location)

    def __str__(self) -> str:
        return str(self.files)

    def prepare(self) -> None:
        """Create the store, or check that it is of our format and can be written to."""
        for kind in KINDS:
            self.promotions(kind)
        self.files.write("README.txt", b"A Nextcast model store; see `nextcast models list`.\n")

    def promotions(self, kind: Kind) -> tuple[str, ...]:
        return (self._read(f"{kind}/current.json", Promotions) or Promotions()).versions

    def current(self, kind: Kind) -> str | None:
        return next(reversed(self.promotions(kind)), None)

    def versions(self, kind: Kind) -> list[str]:
        names = self.files.names(f"{kind}/versions")
        return [name.removesuffix(".json") for name in names if name.endswith(".json")]

    def entry(self, kind: Kind, version: str) -> Entry:
        named_well = re.match(records.VERSION_PATTERN, version)
        entry = self._read(f"{kind}/versions/{version}.json", Entry) if named_well else None
        if entry is None:
            raise NextcastError(f"{self} has no {kind} model {version}; see `nextcast models list`")
        return entry

    def read(self, kind: Kind, version: str) -> bytes:
        """The bytes of a model file, checked against its entry."""
        entry = self.entry(kind, version)
        data = self.files.read(f"{kind}/versions/{version}.safetensors")
        if data is None or hashlib.sha256(data).hexdigest() != entry.sha256:
            cause = "is missing" if data is None else "does not match its checksum"
            raise self._unusable(kind, version, f"its file {cause}")
        return data

    def load(self, kind: Kind, version: str | None) -> Model:
        if version is None:
            return base_model(kind)
        data = self.read(kind, version)
        try:
            model = load_and_try(data)
        except NextcastError as error:
            raise self._unusable(kind, version, str(error)) from None
        if (model.kind, model.version) != (kind, version):
            raise self._unusable(kind, version, f"it holds {model.kind} model {model.version}")
        return model

    def add(self, data: bytes, origin: str, trial: Trial | None = None) -> Entry:
        """Keep a model file without promoting it. Adding it again repairs its file."""
        model = load_and_try(data)
        if not re.match(records.VERSION_PATTERN, model.version):
            raise NextcastError(f"a version may hold letters, digits and ._+-: {model.version!r}")
        self.promotions(model.kind)  # refuses a store of a newer format
        stem = f"{model.kind}/versions/{model.version}"
        checksum = hashlib.sha256(data).hexdigest()
        entry = Entry(model.kind, model.version, checksum, records.now(), origin, trial)
        if known := self._read(f"{stem}.json", Entry):
            if known.sha256 == checksum:
                self.files.write(f"{stem}.safetensors", data)
            return known
        self.files.write(f"{stem}.safetensors", data)
        self.files.write(f"{stem}.json", records.encode(entry))
        return entry

    def promote(self, kind: Kind, version: str, reason: str) -> None:
        self.load(kind, version)
        earlier = tuple(other for other in self.promotions(kind) if other != version)
        self._set_promotions(kind, (*earlier, version)[-_MAX_PROMOTIONS:])
        self.note(kind, version, f"promoted: {reason}")

    def rollback(self, kind: Kind, reason: str) -> str | None:
        """Go back to the version that served before, and return it."""
        if not (promotions := self.promotions(kind)):
            raise NextcastError(f"the base {kind} model serves in {self}; nothing to roll back")
        self._set_promotions(kind, promotions[:-1])
        with suppress(NextcastError):  # a damaged entry is one reason to roll back
            self.note(kind, promotions[-1], f"rolled back: {reason}")
        return self.current(kind)

    def note(self, kind: Kind, version: str, reason: str) -> None:
        """Keep the reason for a decision about this version."""
        entry = self.entry(kind, version)
        entry = replace(entry, decisions=(*entry.decisions, Decision(records.now(), reason)))
        self.files.write(f"{kind}/versions/{version}.json", records.encode(entry))

    def drift(self, kind: Kind) -> Drift | None:
        """The latest fall in accuracy that a worker reported."""
        return self._read(f"{kind}/drift.json", Drift)

    def report_drift(self, kind: Kind, version: str) -> None:
        self.promotions(kind)  # this and the next refuse a newer format
        self.drift(kind)
        self.files.write(f"{kind}/drift.json", records.encode(Drift(records.now(), version)))

    def _set_promotions(self, kind: Kind, versions: tuple[str, ...]) -> None:
        self.files.write(f"{kind}/current.json", records.encode(Promotions(versions)))

    def _read[Record: Versioned](self, name: str, shape: type[Record]) -> Record | None:
        data = self.files.read(name)
        return None if data is None else records.decode(data, shape, f"{self}/{name}")

    def _unusable(self, kind: Kind, version: str, cause: str) -> NextcastError:
        return NextcastError(
            f"{kind} model {version} in {self} cannot be used: {cause}; "
            f"`nextcast models rollback {kind}` returns to the one before"
        )
