"""Demand by cell. Each worker follows the demand topic, so each can answer."""

import asyncio
import logging
from operator import attrgetter

import msgspec
from aiohttp import web
from aiokafka import AIOKafkaConsumer, TopicPartition

from nextcast.models.demand.records import Scope
from nextcast.models.demand.settings import ANY_CELL, Capacities
from nextcast.producers.connection import Connection
from nextcast.stream_app.http.board import KEPT_RECORDS, Board, Entry
from nextcast.stream_app.http.bodies import (
    Capacity,
    Cells,
    History,
    Page,
    Query,
    Selection,
    Warnings,
)
from nextcast.stream_app.http.exchange import Refusal, answer
from nextcast.stream_app.http.routes import EVENT_STREAM

log = logging.getLogger(__name__)
MOST_STREAMS = 100
STUCK_SECONDS = 30.0  # for which a client may read nothing
_KEEP_ALIVE_SECONDS = 15
_TURN = 64  # records handled before other tasks get the event loop


class Demand:
    def __init__(self, connection: Connection, capacities: Capacities) -> None:
        self.board = Board(capacities)
        self.streams = 0
        self._connection = connection
        self._position: int | None = None  # the last offset read, once we have caught up
        self._news = asyncio.Event()

    async def follow(self) -> None:
        place = TopicPartition(self._connection.topic("demand"), 0)
        consumer = AIOKafkaConsumer(**self._connection.aiokafka(), auto_offset_reset="earliest")
        async with consumer:
            consumer.assign([place])
            first = (await consumer.beginning_offsets([place]))[place]
            end = (await consumer.end_offsets([place]))[place]
            consumer.seek(place, start := max(first, end - KEPT_RECORDS))
            self.board.dropped = start - 1
            while await consumer.position(place) < end:
                await self._read(consumer, place)
            latest = self.board.latest_of_cells() if start else []
            for row in range(0, len(latest), _TURN):
                self.board.infer_warnings(latest[row : row + _TURN])
                await asyncio.sleep(0)
            while True:
                self._position = await consumer.position(place) - 1
                news, self._news = self._news, asyncio.Event()
                news.set()
                await self._read(consumer, place)

    async def _read(self, consumer: AIOKafkaConsumer, place: TopicPartition) -> None:
        records = (await consumer.getmany(timeout_ms=5000, max_records=_TURN)).get(place, [])
        if skipped := self.board.add([r.offset for r in records], [r.value for r in records]):
            log.warning("Skipped %d records of %s that no worker wrote", skipped, place.topic)
        await asyncio.sleep(0)

    async def demand_network(self, _: web.Request, history: History) -> web.Response:
        return self._series("network", None, history)

    async def demand_pool(self, _: web.Request, history: History) -> web.Response:
        return self._series("pool", None, history)

    async def demand_cell(self, request: web.Request, history: History) -> web.Response:
        return self._series("cell", request.match_info["cell"], history)

    async def demand_cells(self, _: web.Request, page: Page) -> web.Response:
        self._last_offset()
        cells = self.board.cells
        return answer(Cells(self.board.time, len(cells), cells[page.skip :][: page.limit]))

    async def demand_warnings(self, _: web.Request, __: Query) -> web.Response:
        self._last_offset()
        standing = sorted(self.board.warnings.values(), key=attrgetter("time"), reverse=True)
        return answer(Warnings(bool(self.board.capacities or standing), standing))

    async def demand_stream(self, request: web.Request, wanted: Selection) -> web.StreamResponse:
        """A client holds only its place in the board's log, so a slow one costs nothing."""
        offset, resume = self._last_offset(), request.headers.get("Last-Event-ID")
        if resume:
            if not (resume.isdecimal() and len(resume) < 20):
                raise Refusal(400, "Last-Event-ID must be the id of an earlier event")
            offset = int(resume)
        if self.streams >= MOST_STREAMS:
            raise Refusal(503, f"this worker has {MOST_STREAMS} streams open; ask another")
        headers = {"Content-Type": EVENT_STREAM, "X-Accel-Buffering": "no"}
        response, chunk = web.StreamResponse(headers=headers), b"retry: 1000\n\n"
        self.streams += 1
        try:
            await response.prepare(request)
            while True:
                async with asyncio.timeout(STUCK_SECONDS):
                    await response.write(chunk)
                chunk, offset = await self._next_chunk(offset, wanted)
        except TimeoutError, ConnectionError:
            if request.transport:
                request.transport.abort()
        finally:
            self.streams -= 1
        return response

    async def _next_chunk(self, offset: int, wanted: Selection) -> tuple[bytes, int]:
        try:
            async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                while True:
                    await asyncio.sleep(0)
                    if (missed := self.board.dropped - offset) > 0:
                        return b'event: gap\ndata: {"missed":%d}\n\n' % missed, offset + missed
                    if entries := self.board.after(offset, _TURN):
                        offset = entries[-1].offset
                        if chunk := b"".join(_event(e) for e in entries if _is_in(wanted, e)):
                            return chunk, offset
                    else:
                        await self._news.wait()
        except TimeoutError:  # an id beyond the end is from a topic that was since made anew
            return b":\n\n", min(offset, self._last_offset())

    def _series(self, scope: Scope, cell: str | None, history: History) -> web.Response:
        self._last_offset()
        records, capacity = self.board.series(scope, cell, history.minutes), Capacity()
        if cell is not None:
            if not records:
                cause = "is unknown, or has so few users that it is in the pool"
                raise Refusal(404, f"this cell has no recent forecast: it {cause}")
            capacities = self.board.capacities
            capacity = Capacity(*capacities.get(cell) or capacities.get(ANY_CELL, (None, None)))
        return answer({"capacity": capacity, "forecasts": list(map(msgspec.Raw, records))})

    def _last_offset(self) -> int:
        if self._position is None:
            raise Refusal(503, "this worker is still reading the demand topic; try again")
        return self._position


def _is_in(wanted: Selection, entry: Entry) -> bool:
    everything = not (wanted.cell or wanted.scope)
    return everything or entry.cell in wanted.cell or entry.scope in wanted.scope


def _event(entry: Entry) -> bytes:
    one_line = entry.record.translate(None, b"\r\n")  # in JSON, these can only be white space
    return b"id: %d\nevent: %b\ndata: %b\n\n" % (entry.offset, entry.type, one_line)
