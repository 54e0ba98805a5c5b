"""Events and erasures from clients with no Kafka library."""

import asyncio
from codecs import BOM_UTF8

import msgspec
import numpy as np
from aiohttp import web

from nextcast.models.batch import EventBatch, join_time
from nextcast.models.errors import NextcastError
from nextcast.models.events import KINDS, EraseEvent, Event, decode_events, encode_event
from nextcast.models.wall_clock import now_ms
from nextcast.producers.partitioning import partitions_of
from nextcast.producers.sender.hashing import is_phone_number
from nextcast.stream_app.http.bodies import MAX_BODY_BYTES, Accepted, Erasure, Query
from nextcast.stream_app.http.exchange import Refusal, answer
from nextcast.stream_app.http.lookups import HASHED_NUMBERS, user_in
from nextcast.stream_app.http.routes import JSON, JSON_LINES
from nextcast.stream_app.worker.worker import Worker

UPLOAD_SECONDS = 30
KAFKA_SECONDS = 10
_REASONS_SHOWN = 100
_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Posting:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    async def post_events(self, request: web.Request, _: Query) -> web.Response:
        if request.content_type not in (JSON, JSON_LINES):
            raise Refusal(415, f"set Content-Type to {JSON}, or to {JSON_LINES} for JSON Lines")
        records = _records(await _body(request), request.content_type == JSON_LINES)
        # A full body takes tens of milliseconds to check, which lookups must not wait for.
        await self._send(*await asyncio.to_thread(_checked, records))
        return answer(Accepted(len(records)), 202)

    async def erase_user(self, request: web.Request, _: Query) -> web.Response:
        user, now = user_in(request), now_ms()
        events: list[Event] = [EraseEvent(user, now)]
        await self._send(events, EventBatch.from_events(events, now))
        warning = f"{HASHED_NUMBERS}erase the hash too" if is_phone_number(user) else None
        return answer(Erasure(join_time(now, 0), warning), 202)

    async def _send(self, events: list[Event], batch: EventBatch) -> None:
        worker = self._worker
        homes = partitions_of(batch.users, worker.partitions)
        try:
            async with asyncio.timeout(KAFKA_SECONDS):
                for kind in KINDS:
                    topic, mine = worker.connection.events_topic(kind), batch.belongs_to(kind)
                    for home in np.unique(homes[mine]).tolist():
                        chosen = [events[row] for row in np.flatnonzero(mine & (homes == home))]
                        keys = [event.user.encode() for event in chosen]
                        await worker.outbox.send(topic, keys, [*map(encode_event, chosen)], home)
                await worker.outbox.flush()
        except TimeoutError, NextcastError:
            cure = "send the same request again: repeats are ignored"
            raise Refusal(503, f"Kafka has not acknowledged it; {cure}") from None


async def _body(request: web.Request) -> bytes:
    too_large = Refusal(413, f"the body is larger than {MAX_BODY_BYTES} bytes; split it")
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise too_large
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            return (await request.read()).removeprefix(BOM_UTF8)
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except web.RequestPayloadError:
        raise Refusal(400, "the body is cut short, or is not in its Content-Encoding") from None
    except TimeoutError:
        raise Refusal(408, f"the body did not arrive within {UPLOAD_SECONDS} s") from None


def _records(body: bytes, lines: bool) -> list[bytes]:
    if lines:
        return [line for line in body.splitlines() if line.strip()]
    if not body.lstrip().startswith(b"["):
        return [body]
    try:
        return list(map(bytes, _split_array(body)))
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refusal(400, f"the body is no JSON array: {error}") from None


def _checked(records: list[bytes]) -> tuple[list[Event], EventBatch]:
    events, reasons = decode_events(records)
    batch = EventBatch.from_events(events, 0)
    positions = [position for position in range(len(records)) if position not in reasons]
    reasons |= {positions[row]: reason for row, reason in batch.faults().items()}
    if reasons:
        shown = {at: reasons[at][:300] for at in sorted(reasons)[:_REASONS_SHOWN]}
        error = f"{len(reasons)} of {len(records)} events cannot be used, so none was sent"
        if any("trailing characters" in reason for reason in shown.values()):
            error += f"; for JSON Lines, set Content-Type to {JSON_LINES}"
        raise Refusal(422, error, shown)
    return events, batch
