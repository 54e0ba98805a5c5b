"""The machine's clock, for the edges of the program. The prediction path never reads it."""

import time


def now_ms() -> int:
    """Epoch milliseconds."""
    return time.time_ns() // 1_000_000
