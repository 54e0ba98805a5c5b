"""Operators' call records, where one row is an event for the caller and one for the callee."""

from itertools import product

import polars as pl

from nextcast.models.batch import CALL_IN, CALL_MISSED, CALL_OUT
from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.formats import vocabulary
from nextcast.producers.logs.formats.declaration import Format
from nextcast.producers.logs.formats.vocabulary import classify
from nextcast.producers.logs.values.phone_numbers import WITHHELD

_CALLER = (
    "caller calling calling_party a_party from src source origin originating originator sender"
)
_CALLEE = (
    "callee called called_party b_party to dst destination dest target terminating "
    "recipient receiver dialed dialled"
)
_IDS = ("", "id", "number", "num", "no", "nbr", "msisdn", "phone", "user", "imsi")
_CELLS = vocabulary.CELL.split()


def _names(parties: str, endings: tuple[str, ...] | list[str]) -> str:
    pairs = product(endings, parties.split())
    return "".join(f"{party}{ending} {ending}{party} " for ending, party in pairs)


def _interpret(rows: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    missed = (pl.col("duration") < 0).fill_null(False)
    rows = rows.with_columns(missed=missed)
    for column in ("type", "status"):
        rows = classify(rows, tally, column)
        rows = rows.with_columns(pl.col("missed") | pl.col("code").eq_missing(CALL_MISSED))
    ends = pl.col("caller", "callee")
    withheld = pl.any_horizontal(ends.is_null() | ends.str.contains(WITHHELD))
    rows = tally.skip(rows, withheld, "withheld number").with_row_index("call")
    rows = rows.with_columns(duration=pl.when("missed").then(0).otherwise("duration"))
    made = rows.with_columns(user="caller", item="callee", type=pl.lit(CALL_OUT))
    taken = rows.with_columns(
        user="callee",
        item="caller",
        type=pl.when("missed").then(CALL_MISSED).otherwise(CALL_IN),
        cell="callee_cell",
    )
    return pl.concat([made, taken.select(made.columns)]).sort("call", maintain_order=True)


CALL_RECORDS = Format(
    "call-records",
    {
        "caller": _names(_CALLER, _IDS) + _names("a", _IDS[1:]) + " cli ani outgoing_msisdn",
        "callee": _names(_CALLEE, _IDS) + _names("b", _IDS[1:]) + " cld dnis incoming_msisdn",
        **vocabulary.WHEN,
        **vocabulary.DURATION,
        "cell": f"{_names(_CALLER + ' a', _CELLS)} {vocabulary.CELL} first_cell_id start_cell",
        "callee_cell": _names(_CALLEE + " b", _CELLS),
        "type": "type txn_type interaction record_type event_type service service_type call_type",
        "status": vocabulary.STATUS,
        "app": vocabulary.APP_NAME,
    },
    requires="caller callee time|date",
    unless="app",
    interpret=_interpret,
)
