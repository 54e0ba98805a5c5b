"""Messages go to standard error, so that standard output holds only data."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
