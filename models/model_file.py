"""Model files: one safetensors file with weights, ONNX exports and a manifest. No pickles."""

import functools
import hashlib
import importlib
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from nextcast.models.compiled import Array
from nextcast.models.engine.model import Model
from nextcast.models.errors import NextcastError
from nextcast.models.events import Kind
from nextcast.models.versioned import decode_versioned

FORMAT = 1

# The class that serves each method; it is built from a ModelFile.
_RUNTIMES = {
    "ranker": "nextcast.models.ranker.runtime:Ranker",
    "whatsnextapp": "nextcast.models.papers.served:WhatsNextAppModel",
}


class _Manifest(msgspec.Struct):
    format: int
    method: str
    kind: Kind
    settings: dict[str, Any]
    sha256: str = ""


@dataclass(frozen=True, slots=True)
class ModelFile:
    method: str
    kind: Kind
    settings: dict[str, Any]  # the method's own
    tensors: dict[str, Array]

    @property
    def version(self) -> str:
        """It follows from the content, so two different models never share one."""
        return f"{self.kind}-{self._digest()[:12]}"

    def to_bytes(self) -> bytes:
        manifest = _Manifest(FORMAT, self.method, self.kind, self.settings, self._digest())
        tensors = self.tensors | {"manifest": as_tensor(msgspec.json.encode(manifest))}
        return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in tensors.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> ModelFile:
        try:
            tensors = safetensors.numpy.load(data)
            text = tensors.pop("manifest").tobytes()
            manifest = decode_versioned(text, _Manifest, "the model", FORMAT)
        except (safetensors.SafetensorError, KeyError, ValueError, msgspec.DecodeError) as error:
            raise NextcastError(
                "the file is not a whole Nextcast model; publish it again"
            ) from error
        file = cls(manifest.method, manifest.kind, manifest.settings, tensors)
        if file._digest() != manifest.sha256:
            raise NextcastError("the model fails its checksum; publish it again")
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise NextcastError("the model holds weights that are not numbers; train it again")
        return file

    def _digest(self) -> str:
        head = msgspec.json.encode([self.method, self.kind, self.settings], order="sorted")
        digest = hashlib.sha256(head)
        for name, tensor in sorted(self.tensors.items()):
            digest.update(name.encode() + tensor.tobytes())
        return digest.hexdigest()


def as_tensor(data: bytes) -> Array:
    return np.frombuffer(data, np.uint8)


def load_model(data: bytes) -> Model:
    file = ModelFile.from_bytes(data)
    if file.method not in _RUNTIMES:
        raise NextcastError(f"this release cannot serve {file.method!r} models; upgrade Nextcast")
    module, name = _RUNTIMES[file.method].split(":")
    model: Model = getattr(importlib.import_module(module), name)(file)
    return model


def base_model_bytes(kind: Kind) -> bytes:
    return (files("nextcast.models.ranker") / f"{kind}.safetensors").read_bytes()


@functools.cache
def base_model(kind: Kind) -> Model:
    """The model that ships in the package, trained on UbiqLog."""
    return load_model(base_model_bytes(kind))
