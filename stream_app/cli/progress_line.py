"""Progress on standard error."""

import shutil
import sys
import time
from typing import Self


class ProgressLine:
    """One line, redrawn in a terminal and written now and then elsewhere. Short work shows none."""

    def __init__(self) -> None:
        self.is_muted = False
        self._in_terminal = sys.stderr.isatty()
        self._is_drawn = False
        self._due = time.monotonic() + (1 if self._in_terminal else 10)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def show(self, stage: str, done: int, total: int | None) -> None:
        if self.is_muted or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + (0.2 if self._in_terminal else 10)
        text = f"{stage}: {done / total:.0%}" if total else f"{stage}: {done / 1e6:,.0f} MB"
        if self._in_terminal:
            width = shutil.get_terminal_size().columns - 1
            print(f"\r\x1b[K{text[-width:]}\r", end="", file=sys.stderr, flush=True)
            self._is_drawn = True
        else:
            self.say(text)

    def say(self, text: str) -> None:
        self.clear()
        print(text, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._is_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_drawn = False
