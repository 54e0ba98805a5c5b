"""Making the next item in a thread while the caller works on this one."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor


def read_ahead[Item](items: Iterator[Item]) -> Generator[Item]:
    """The same items, none of which may be None. Errors reach the caller in their place."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
