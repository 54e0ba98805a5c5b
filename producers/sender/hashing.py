"""Phone numbers become keyed hashes before they reach Kafka."""

import dataclasses
import hmac
import os
import re
import secrets
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import platformdirs

from nextcast.models.batch import CALL_OUT, EventBatch
from nextcast.models.errors import NextcastError

MIN_KEY_BYTES = 16
_HASH_BYTES = 12
# Seven digits or more with the usual punctuation, perhaps in a URI or followed by an extension.
_PHONE_NUMBER = re.compile(
    r"(?:(?:tel|sips?):)?[\s(]*\+?(?:[\s()./*#\u2010-\u2015-]*+\d){7,}+[\s)#]*"
    r"(?:(?:[,;@]|x|ext).*)?",
    re.IGNORECASE,
)


def default_key_file() -> Path:
    return platformdirs.user_config_path("nextcast") / "hash.key"


def is_phone_number(text: str) -> bool:
    return _PHONE_NUMBER.fullmatch(text) is not None


def phone_numbers_in(batch: EventBatch) -> set[str]:
    """Among users too, since in call records every user is somebody's contact."""
    calls = np.flatnonzero(batch.numbers["type"] >= CALL_OUT).tolist()
    names = {*batch.users, *map(batch.items.__getitem__, calls)}
    return set(filter(_PHONE_NUMBER.fullmatch, names))


class NumberHasher:
    """Without a `key_file`, a key is made on first need and kept in the user's settings."""

    def __init__(self, key_file: Path | None = None) -> None:
        self.key_file = key_file or default_key_file()
        self._may_create = key_file is None

    def hash(self, number: str) -> str:
        return "h:" + hmac.digest(self._key, number.encode(), "sha256")[:_HASH_BYTES].hex()

    def hide(self, batch: EventBatch) -> EventBatch:
        hashes = {number: self.hash(number) for number in phone_numbers_in(batch)}
        if not hashes:
            return batch

        def replaced(names: Iterable[str]) -> list[str]:
            return [hashes.get(name, name) for name in names]

        return dataclasses.replace(batch, users=replaced(batch.users), items=replaced(batch.items))

    @cached_property
    def _key(self) -> bytes:
        if self._may_create and not self.key_file.exists():
            self._create()
        try:
            key = self.key_file.read_bytes().strip()
        except OSError as error:
            raise NextcastError(f"--hash-key-file {self.key_file}: {error.strerror}") from None
        if len(key) < MIN_KEY_BYTES:
            raise NextcastError(
                f"{self.key_file}: a key needs at least {MIN_KEY_BYTES} characters;"
                " make one with `openssl rand -hex 32`"
            )
        return key

    def _create(self) -> None:
        """The file appears whole and private. Of two senders that race, both use the first's."""
        self.key_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=self.key_file.parent) as draft:
            print(secrets.token_hex(32), file=draft, flush=True)
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, self.key_file)
