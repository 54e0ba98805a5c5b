"""`nextcast models`: look into the model store, and choose what serves."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.groups import with_option_groups
from nextcast.stream_app.cli.model_options import KindName, ModelOptions
from nextcast.stream_app.cli.option import option

if TYPE_CHECKING:
    from nextcast.models.events import Kind
    from nextcast.models.store.store import ModelStore

models = typer.Typer(help="List, promote and roll back models.", no_args_is_help=True)
Reason = Annotated[str, option("reason", "Why; `models list` shows it afterwards.")]


@models.command("list")
@with_option_groups
def list_models(
    options: ModelOptions,
    as_json: Annotated[bool, option("json", "Print JSON Lines.")] = False,
) -> None:
    """Show every model, which ones serve, and why each was or was not promoted."""
    import msgspec

    from nextcast.models.store.listing import list_store

    store = options.store()
    typer.echo(f"Model store: {store}", err=True)
    for row in list_store(store):
        typer.echo(msgspec.json.encode(row) if as_json else str(row))


@models.command()
@with_option_groups
def promote(
    version: Annotated[
        str, typer.Argument(help="A version from `models list`, or a model file to add.")
    ],
    options: ModelOptions,
    reason: Reason = "on request",
) -> None:
    """Make a model the one that serves, whatever its trial said."""
    store = options.store()
    if Path(version).is_file():
        entry = store.add(Path(version).read_bytes(), origin=f"the file {Path(version).name}")
        kind, version = entry.kind, entry.version
    else:
        kind = _kind_of(store, version)
    store.promote(kind, version, reason)
    typer.echo(f"The {kind} model is now {version}.", err=True)


@models.command()
@with_option_groups
def rollback(
    options: ModelOptions,
    kind: Annotated[
        KindName | None,
        typer.Argument(case_sensitive=False, help="Needed when both kinds have a promoted model."),
    ] = None,
    reason: Reason = "on request",
) -> None:
    """Go back to the model that served before the current one."""
    from nextcast.models.events import KINDS

    store = options.store()
    kinds = [name for name in KINDS if (name == kind if kind else store.current(name))]
    if not kinds:
        raise NextcastError(f"the base models serve in {store}; there is nothing to roll back")
    if len(kinds) > 1:
        raise NextcastError("both kinds have a promoted model; say `rollback app` or `contact`")
    version = store.rollback(kinds[0], reason)
    typer.echo(f"The {kinds[0]} model is now {version or 'the base model'}.", err=True)


def _kind_of(store: ModelStore, version: str) -> Kind:
    from nextcast.models.events import KINDS

    for kind in KINDS:
        if version in store.versions(kind):
            return kind
    for kind in KINDS:
        if version == store.load(kind, None).version:
            raise NextcastError(
                f"{version} is the base model; `models rollback {kind}` leads to it"
            )
    raise NextcastError(
        f"{version} is neither a version in {store} nor a file; see `nextcast models list`"
    )
