"""The option that says where models come from."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from nextcast.stream_app.cli.option import option

if TYPE_CHECKING:
    from nextcast.models.engine.model import Model
    from nextcast.models.events import Kind
    from nextcast.models.store.store import ModelStore

ModelPoll = Annotated[
    float, option("model-poll", "Seconds between looks at the model store.", min=0.1)
]


class KindName(StrEnum):
    APP = "app"
    CONTACT = "contact"


@dataclass(frozen=True)
class ModelOptions:
    models: Annotated[
        str | None,
        option(
            "models",
            "The model store: a folder or an fsspec URL. The base models serve until it holds "
            "a promoted one.  [default: nextcast/models in your user data folder]",
            metavar="FOLDER|URL",
        ),
    ] = None

    def store(self) -> ModelStore:
        import platformdirs

        from nextcast.models.store.store import ModelStore

        return ModelStore(self.models or str(platformdirs.user_data_path("nextcast") / "models"))

    def load(self) -> dict[Kind, Model]:
        """The store's current model of each kind, else the base model."""
        from nextcast.models.events import KINDS

        store = self.store()
        promoted = {kind: store.current(kind) for kind in KINDS}
        if self.models and not store.files.exists():
            typer.echo(f"{store} does not exist yet, so the base models serve.", err=True)
        for kind, version in promoted.items():
            if version:
                typer.echo(f"Using {kind} model {version} from {store}.", err=True)
        return {kind: store.load(kind, version) for kind, version in promoted.items()}
