"""A user's next apps and contacts, from whichever worker holds that user."""

from collections.abc import Callable
from datetime import datetime

from aiohttp import web

from nextcast.models.batch import EventBatch, join_time, split_time
from nextcast.models.engine.engine import Engine
from nextcast.models.engine.lookup import Answer
from nextcast.models.engine.model import Model
from nextcast.models.events import LAST_MILLISECOND, AppEvent, EraseEvent, Event, Kind
from nextcast.models.wall_clock import now_ms
from nextcast.producers.sender.hashing import is_phone_number
from nextcast.stream_app.http.bodies import Choice, Expected, Moment, Ranking, Sequence
from nextcast.stream_app.http.exchange import Refusal, answer
from nextcast.stream_app.http.peers import Peers
from nextcast.stream_app.worker.worker import Worker

HASHED_NUMBERS = "`nextcast send` hashes ids that look like phone numbers; if it sent this user, "


class Lookups:
    def __init__(self, worker: Worker, peers: Peers) -> None:
        self._worker, self._peers = worker, peers
        _warm_up(worker.models["app"])

    async def next_apps(self, request: web.Request, moment: Moment) -> web.Response:
        return await self._look_up(request, moment, "app", _ranking)

    async def next_ten_apps(self, request: web.Request, moment: Moment) -> web.Response:
        return await self._look_up(request, moment, "app", _sequence)

    async def next_contacts(self, request: web.Request, moment: Moment) -> web.Response:
        return await self._look_up(request, moment, "contact", _ranking)

    async def _look_up(
        self, request: web.Request, moment: Moment, kind: Kind, shape: Callable[[Answer], object]
    ) -> web.Response:
        user, when, relayed = user_in(request), _time_of(moment), self._peers.is_relayed(request)
        engine = self._worker.engine_of(kind, user)
        if engine is None:
            owner = self._worker.owner_of(user)
            if relayed or owner in (None, self._worker.url):
                raise Refusal(503, "this user's state is being restored or handed over; try again")
            return await self._peers.relay(request, str(owner))
        if found := engine.ask(user, when, ahead=shape is _sequence):
            return answer(shape(found))
        hint = f". {HASHED_NUMBERS}ask for the hash" if is_phone_number(user) else ""
        events = "app events" if kind == "app" else "calls"
        raise Refusal(404, f"no {events} are known for this user{hint}")


def user_in(request: web.Request) -> str:
    user = request.match_info["user"]
    for reason in EventBatch.from_events([EraseEvent(user, 0)], 0).faults().values():
        raise Refusal(400, reason)
    return user


def _time_of(moment: Moment) -> datetime | int:
    when = now_ms() if moment.time is None else moment.time
    milliseconds = split_time(when)[0]
    if not 0 <= milliseconds <= LAST_MILLISECOND:
        raise Refusal(400, "time is outside the years 1970 to 9999")
    if moment.offset is None:
        return when
    zone = datetime.strptime(moment.offset, "%z")
    return join_time(milliseconds, split_time(zone)[1])


def _ranking(found: Answer) -> Ranking:
    told = found.prediction
    choices = [Choice(c.item, c.p, why) for c, why in zip(told.next, found.reasons, strict=True)]
    return Ranking(told.user, told.time, told.source, told.model, choices, told.within)


def _sequence(found: Answer) -> Sequence:
    told, names = found.prediction, found.prediction.ahead or []
    reasons = [*found.reasons[:1], *(f"likeliest after {name}" for name in names)]
    apps = list(map(Expected, names, reasons, strict=False))
    return Sequence(told.user, told.time, told.source, told.model, apps)


def _warm_up(model: Model) -> None:
    """Load a lookup's compiled code now, so that the first one does not pause the stream."""
    events: list[Event] = [AppEvent("u", n * 1000, f"a{n % 3}") for n in range(model.handover + 2)]
    engine = Engine("app", model)
    engine.step(EventBatch.from_events(events, 0))
    engine.ask("u", 0, ahead=True)
