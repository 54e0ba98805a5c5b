"""The entry point: registers the commands and turns errors into short messages."""

import atexit
import gc
import importlib
import sys

import typer

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.groups import with_option_groups

# Each is a module of this package that holds a function, or a Typer group, of the same name.
COMMANDS = (
    "demo",
    "broker",
    "worker",
    "send",
    "tail",
    "replay",
    "convert",
    "simulate",
    "train",
    "evaluate",
    "models",
    "erase",
    "resend",
    "repartition",
)


def build() -> typer.Typer:
    app = typer.Typer(
        help="Predict each phone's next app and next contact, and each cell's bandwidth.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    # Loading only the command that was asked for keeps start-up short.
    for name in [name for name in COMMANDS if sys.argv[1:2] == [name]] or COMMANDS:
        command = getattr(importlib.import_module(f"{__package__}.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(with_option_groups(command))
    return app


def _skip_the_last_collection() -> None:
    if "torch" not in sys.modules:  # its bindings report whatever is left as leaked
        gc.freeze()


def main() -> None:
    # Collecting among the libraries' objects would slow every start and exit by a fifth.
    gc.set_threshold(50_000)
    atexit.register(_skip_the_last_collection)
    try:
        build()(prog_name="nextcast")
    except (NextcastError, OSError) as error:
        sys.exit(f"nextcast: {error}")
