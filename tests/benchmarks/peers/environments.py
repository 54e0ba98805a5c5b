"""Each peer's own virtual environment, built once with uv and kept outside the tree."""

import hashlib
import subprocess
import sys
from importlib.metadata import version


def _as_ours(*names):
    return [f"{name}=={version(name)}" for name in names]


# The BiLSTM comes from nextcast.models.papers, and runs on the torch that we have.
_NETWORK = _as_ours("torch", "numpy", "numba", "msgspec")
REQUIREMENTS = {
    "quix": ["quixstreams==3.28.2", *_NETWORK],
    "bytewax": ["bytewax==0.21.1", "confluent-kafka", "orjson", *_NETWORK],
    "faust": [*_as_ours("faust-streaming", "aiokafka"), "uvloop", "orjson", *_NETWORK],
}
_OLDER_PYTHON = {"bytewax": "3.12"}  # the last that it has a build for


def python_of(peer, cache):
    requirements = REQUIREMENTS[peer]
    digest = hashlib.sha256(repr([requirements, sys.version]).encode()).hexdigest()[:8]
    folder = cache / f"{peer}-{digest}"
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        print(f"Installing {requirements[0]} in {folder}, once only", file=sys.stderr)
        uv = [sys.executable, "-m", "uv", "--quiet"]
        base = _OLDER_PYTHON.get(peer, sys.executable)
        subprocess.run([*uv, "venv", "--clear", "--python", base, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--python", python, *requirements], check=True)
        ready.touch()
    return python
