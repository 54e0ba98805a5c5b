"""What became of every row."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from nextcast.models.errors import NextcastError

NAMED_BAD_ROWS = 20  # of each file; the rest are only counted
_SHOWN_CHARACTERS = 60


@dataclass
class Account:
    """The totals of a run. Each row read either gives events or is skipped for one reason."""

    rows: int = 0
    events: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)  # events, on the user's request
    note: Callable[[str], None] = lambda text: None  # is told of bad rows and skipped files

    def __str__(self) -> str:
        parts = [f"Read {_count(self.rows, 'row')}, made {_count(self.events, 'event')}"]
        parts.append(f"skipped {_count(self.skipped.total(), 'row')}{_reasons(self.skipped)}")
        if self.left_out:
            left_out = _count(self.left_out.total(), "event")
            parts.append(f"left out {left_out}{_reasons(self.left_out)}")
        return ", ".join(parts) + "."


class Tally:
    """Takes rows out of one file's frames, and keeps the reasons. Frames have a `line` column."""

    def __init__(self, name: str = "", unit: str = "line") -> None:
        self._place = f"{name} {unit}"
        self.rows = 0
        self.skipped: Counter[str] = Counter()
        self.rejected: Counter[str] = Counter()
        self._bad_rows: list[tuple[int, str]] = []

    def place(self, line: int) -> str:
        return f"{self._place} {line}"

    def skip(self, rows: pl.DataFrame, where: pl.Expr | pl.Series, reason: str) -> pl.DataFrame:
        """Take out rows that are sound but hold no event."""
        mask = _mask(rows, where)
        if not (count := int(mask.sum())):
            return rows
        self.skipped[reason] += count
        return rows.filter(~mask)

    def reject(
        self, rows: pl.DataFrame, where: pl.Expr | pl.Series, reason: str, show: str | None = None
    ) -> pl.DataFrame:
        """Take out bad rows. `show` is the column whose value is at fault."""
        mask = _mask(rows, where)
        if not (count := int(mask.sum())):
            return rows
        self.rejected[reason] += count
        first = rows.filter(mask).sort("line").head(NAMED_BAD_ROWS)
        for line, value in first.select("line", value=show).iter_rows():
            self._name_bad_row(line, reason if value is None else f"{reason} {quoted(value)}")
        return rows.filter(~mask)

    def skip_lines(self, count: int, reason: str) -> None:
        """Count rows that hold no event and were never put into a frame."""
        self.rows += count
        self.skipped.update([reason] * count)

    def reject_line(self, line: int, reason: str) -> None:
        """Count a row that could not even be put into a frame."""
        self.rows += 1
        self.rejected[reason] += 1
        self._name_bad_row(line, reason)

    def require_mostly_readable(self, cure: str) -> None:
        bad, candidates = self.rejected.total(), self.rows - self.skipped.total()
        if 2 * bad > candidates:
            commonest = self.rejected.most_common(1)[0][0]
            examples = [row for row in self._bad_rows if row[1].startswith(commonest)]
            line, fault = (examples or self._bad_rows)[0]
            raise NextcastError(
                f"{self.place(line)}: {fault}; {bad:,} of {candidates:,} rows are unreadable"
                f"{_reasons(self.rejected)}; {cure}"
            )

    def close_into(self, account: Account) -> None:
        account.rows += self.rows
        account.skipped += self.skipped + self.rejected
        for line, fault in self._bad_rows:
            account.note(f"{self.place(line)}: {fault}")
        if unnamed := self.rejected.total() - len(self._bad_rows):
            last = self.place(self._bad_rows[-1][0])
            account.note(f"{last} is followed by {_count(unnamed, 'more bad row')}")

    def _name_bad_row(self, line: int, fault: str) -> None:
        self._bad_rows = sorted([*self._bad_rows, (line, fault)])[:NAMED_BAD_ROWS]


def quoted(text: str) -> str:
    """A file's text for a message: short, and with nothing that a terminal would act on."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_SHOWN_CHARACTERS])
    return f'"{shown}{"..." if len(text) > _SHOWN_CHARACTERS else ""}"'


def _mask(rows: pl.DataFrame, where: pl.Expr | pl.Series) -> pl.Series:
    mask = where if isinstance(where, pl.Series) else rows.select(where).to_series()
    return mask.fill_null(False)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _reasons(counts: Counter[str]) -> str:
    listed = ", ".join(f"{reason}: {count:,}" for reason, count in counts.most_common())
    return f" ({listed})" if listed else ""
