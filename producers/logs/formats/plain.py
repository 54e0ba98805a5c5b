"""Tables of apps or calls with the usual column names, and the wire format itself."""

import polars as pl

from nextcast.models.batch import APP, CALL_IN, CALL_MISSED, CALL_OUT
from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.formats import vocabulary
from nextcast.producers.logs.formats.declaration import Format
from nextcast.producers.logs.formats.vocabulary import CALL, WORDS, classify
from nextcast.producers.logs.values.names import keyword

WIRE_FIELDS = (
    *("type", "user", "time", "app", "contact", "direction"),
    *("duration", "cell", "event_id", "bytes_down", "bytes_up"),
)


def _interpret(rows: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    code, kind = pl.col("code"), pl.col("kind")
    rows = classify(rows, tally, "type")
    rows = tally.reject(rows, code.is_null() & pl.col("type").is_not_null(), "unknown type", "type")
    is_call = pl.col("app").is_null() & pl.any_horizontal(
        pl.col("contact", "direction").is_not_null()
    )
    rows = rows.with_columns(kind=code.fill_null(pl.when(is_call).then(CALL).otherwise(APP)))
    rows = rows.with_columns(pl.when(kind.is_in([CALL, CALL_IN, CALL_MISSED])).then("direction"))
    rows = classify(rows, tally, "direction")
    directed = code.is_in([CALL_OUT, CALL_IN, CALL_MISSED]).fill_null(False)
    rows = tally.reject(rows, (kind == CALL) & ~directed, "unknown direction", "direction")
    # A call that went unanswered is missed only if it came in.
    stays_missed = (kind == CALL_MISSED) & (code != CALL_OUT)
    return rows.with_columns(
        type=pl.when(directed & ~stays_missed).then(code).otherwise(kind),
        item=pl.when(kind == APP).then("app").otherwise("contact"),
    )


def _interpret_with_status(rows: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    rows = _interpret(rows, tally)
    statuses = rows["status"].drop_nulls().unique()
    if not (unanswered := [s for s in statuses if WORDS.get(keyword(s)) == CALL_MISSED]):
        return rows
    missed = (pl.col("type") == CALL_IN) & pl.col("status").is_in(unanswered)
    return rows.with_columns(type=pl.when(missed).then(CALL_MISSED).otherwise("type"))


EVENTS = Format(
    "events",
    {field: field for field in WIRE_FIELDS},
    requires="type user time",
    interpret=_interpret,
    order="as written",
    verbatim=True,
)

TABLE = Format(
    "table",
    {
        "user": vocabulary.USER,
        **vocabulary.WHEN,
        "app": vocabulary.APP_NAME,
        "contact": "contact contact_id correspondent_id correspondent other_party peer alter "
        "number phone_number phone contact_number callee called_number contact_name name "
        "numero nummer",
        "direction": "direction call_direction call_type dir in_out sens richtung",
        "type": "type event_type interaction event",
        "status": vocabulary.STATUS,
        **vocabulary.DURATION,
        "cell": vocabulary.CELL,
        "event_id": "event_id",
        "bytes_down": "bytes_down rx_bytes downlink_bytes",
        "bytes_up": "bytes_up tx_bytes uplink_bytes",
    },
    requires="time|date app|contact+direction|contact+type",
    interpret=_interpret_with_status,
)

BANDICOOT = Format(
    "bandicoot",
    {**TABLE.columns, "type": "interaction", "contact": "correspondent_id"},
    requires="type contact direction time|date",
    interpret=_interpret_with_status,
)
