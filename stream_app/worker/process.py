"""A worker as a whole process: its event loop, signals, log and last line of defence."""

import asyncio
import faulthandler
import gc
import logging
import signal
from collections.abc import Callable
from typing import Any

import uvloop
from aiokafka.errors import KafkaError

from nextcast.stream_app.worker import internals, table
from nextcast.stream_app.worker.worker import Worker


def run_process(build: Callable[[], Worker]) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    # aiokafka logs each retry, and the worker reports whatever does not pass.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    for chatty in ("faust", "mode", internals.__name__, table.__name__):  # Faust's services
        logging.getLogger(chatty).setLevel(logging.ERROR)
    loop = uvloop.new_event_loop()
    loop.set_exception_handler(_log_unless_kafkas)
    asyncio.set_event_loop(loop)
    try:
        loop.run_until_complete(_run(build))
    finally:
        # Requests to a broker that is gone are abandoned, where `asyncio.run` would await them.
        logging.disable()
        faulthandler.cancel_dump_traceback_later()


def _log_unless_kafkas(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """aiokafka puts one failure on several futures, and the worker has reported it from one."""
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)


async def _run(build: Callable[[], Worker]) -> None:
    worker = build()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, worker.stop)

    async def exit_if_the_loop_hangs() -> None:
        while True:
            faulthandler.dump_traceback_later(2 * worker.settings.stall_timeout + 1, exit=True)
            await asyncio.sleep(1)

    worker.beside(exit_if_the_loop_hangs)
    # A full collection over the libraries' objects would pause the stream for tens of ms.
    gc.freeze()
    await worker.run()
