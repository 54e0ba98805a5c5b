"""Asks the other workers of the group for what only they hold."""

from typing import cast

import aiohttp
from aiohttp import web
from faust.assignor import PartitionAssignor
from yarl import URL

from nextcast.stream_app.http.exchange import Refusal
from nextcast.stream_app.http.routes import JSON
from nextcast.stream_app.worker.worker import Worker

RELAY_HEADER = "Nextcast-Relay"  # holds the group's name; such a request is never passed on
_PATIENCE = aiohttp.ClientTimeout(total=2)


class Peers:
    def __init__(self, worker: Worker, token: str | None) -> None:
        self._worker = worker
        self._group = worker.app.conf.id
        headers = {RELAY_HEADER: self._group}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        self._session = aiohttp.ClientSession(headers=headers, timeout=_PATIENCE)

    async def close(self) -> None:
        await self._session.close()

    def urls(self) -> list[str]:
        assignor = cast(PartitionAssignor, self._worker.app.assignor)
        return sorted(assignor.external_topics_metadata().keys() - {self._worker.url})

    def is_relayed(self, request: web.Request) -> bool:
        group = request.headers.get(RELAY_HEADER)
        if group not in (None, self._group):  # we have taken over a dead stranger's port
            raise Refusal(503, "the user's worker has gone, and will be replaced; try again")
        return group is not None

    async def relay(self, request: web.Request, url: str) -> web.Response:
        """That worker's answer to the same GET."""
        target = URL(url + request.rel_url.raw_path_qs, encoded=True)
        try:
            async with self._session.get(target, allow_redirects=False) as reply:
                body = await reply.read()
        except aiohttp.ClientError, TimeoutError:
            raise Refusal(
                503,
                f"the worker at {url} does not answer; try again, and if this lasts check its "
                "--http-host and --http-advertise",
            ) from None
        if reply.status in (401, 403) or reply.content_type != JSON:
            raise Refusal(503, f"the worker at {url} refused this one; give both one --http-token")
        retry = {"Retry-After": "1"} if reply.status == 503 else None
        return web.Response(body=body, status=reply.status, content_type=JSON, headers=retry)
