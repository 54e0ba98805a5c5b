"""The checks that every format's events go through, and their form as batches."""

import numpy as np
import polars as pl

from nextcast.models.batch import ABSENT, APP, CALL_MISSED, CALL_OUT, ERASE, NUMBERS, EventBatch
from nextcast.models.events import MAX_NAME_BYTES
from nextcast.models.wall_clock import now_ms
from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.formats.declaration import Format
from nextcast.producers.logs.formats.system_screens import SYSTEM_SCREENS
from nextcast.producers.logs.values.names import ROUNDED
from nextcast.producers.logs.values.phone_numbers import WITHHELD

TEXTS = {"user": "user", "item": "app or contact", "cell": "cell", "event_id": "event_id"}
LIMITS = {"duration": 1e9, "bytes_down": 2**50, "bytes_up": 2**50}  # as on the wire
_IS_APP = pl.col("type") == APP
_IS_CALL = pl.col("type").is_between(CALL_OUT, CALL_MISSED)


def sound_events(rows: pl.DataFrame, format: Format, tally: Tally) -> pl.DataFrame:
    """Keep the interpreted rows that the engine can use, and only the columns that hold values."""
    item = pl.col("item")
    applies = {"item": _IS_APP | _IS_CALL, "duration": _IS_CALL & ~(pl.col("duration") < 0)}
    optional = [name for name in (*TEXTS, *LIMITS) if name in rows.columns and rows[name].count()]
    rows = rows.select(
        "line",
        "time",
        "utc_offset",
        "fold",
        pl.col("type").cast(pl.Int8),
        "user",
        *(
            pl.when(applies.get(name, pl.col("type") != ERASE)).then(name)
            for name in dict.fromkeys(["item", *optional])
            if name != "user"
        ),
    )
    if format.from_phone:
        rows = tally.skip(
            rows, _IS_APP & item.str.contains(SYSTEM_SCREENS), "home screen or overlay"
        )
    if not format.verbatim and rows.select(_IS_CALL.any()).item():
        withheld = item.is_null() | item.str.contains(WITHHELD)
        rows = tally.skip(rows, _IS_CALL & withheld, "withheld number")
    for name in (name for name in TEXTS if name in rows.columns):
        rows = _check_text(rows, name, format.verbatim, tally)
    for name in (name for name in LIMITS if name in rows.columns):
        unreadable = ~pl.col(name).is_between(0, LIMITS[name])
        rows = tally.reject(rows, unreadable, f"unreadable or ambiguous {name}")
    return rows.drop("line")


def _check_text(rows: pl.DataFrame, name: str, verbatim: bool, tally: Tally) -> pl.DataFrame:
    text, shown = pl.col(name), TEXTS[name]
    if name in ("user", "item") and rows[name].has_nulls():
        needed = (_IS_APP | _IS_CALL) if name == "item" else pl.lit(True)
        rows = tally.reject(rows, needed & text.is_null(), f"no {shown}")
    faults = {f"{shown} over {MAX_NAME_BYTES} bytes": text.str.len_bytes() > MAX_NAME_BYTES}
    if verbatim:
        blank = r"|^[\s\x1c-\x1f]*$" if name in ("user", "item") else ""
        faults[f"blank or unreadable {shown}"] = text.str.contains(r"\x00" + blank)
    else:
        faults[f"{shown} rounded by a spreadsheet"] = text.str.contains(ROUNDED)
    if rows[name].unique().to_frame().select(pl.any_horizontal(faults.values()).any()).item():
        for reason, where in faults.items():
            rows = tally.reject(rows, where, reason)
    return rows


def batch_of(events: pl.DataFrame) -> EventBatch:
    numbers = np.empty(len(events), NUMBERS)
    numbers["arrival"] = now_ms()
    for name in ("time", "utc_offset", "type", *LIMITS):
        numbers[name] = events[name].fill_null(ABSENT).to_numpy() if name in events else ABSENT
    users, items, cells, event_ids = (
        events[name].fill_null("").to_list() if name in events else [""] * len(events)
        for name in TEXTS
    )
    return EventBatch(users, items, cells, event_ids, numbers)
