"""The options that say how `train` trains, and when."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.durations import parse_duration
from nextcast.stream_app.cli.model_options import KindName
from nextcast.stream_app.cli.option import option

if TYPE_CHECKING:
    from nextcast.models.batch import EventBatch
    from nextcast.models.events import Kind
    from nextcast.models.papers.publishing import Trained as TrainedPaper
    from nextcast.models.papers.settings import Settings
    from nextcast.models.ranker.training import Trained
    from nextcast.stream_app.lifecycle.retraining import Fit


def _time(name: str, help: str) -> object:
    return option(name, help, parser=parse_duration, metavar="TIME", show_default=False)


@dataclass(frozen=True)
class KafkaRounds:
    from_kafka: Annotated[bool, option("from-kafka", "Train on the event topics.")] = False
    recent: Annotated[
        float | None, _time("recent", "Use events that arrived this lately.  [default: 7d]")
    ] = None
    every: Annotated[
        float | None, _time("every", "Keep running: train this often, and after drift.")
    ] = None
    cooldown: Annotated[
        float | None, _time("cooldown", "The least wait before a round for drift.  [default: 10m]")
    ] = None


@dataclass(frozen=True)
class TrainingOptions:
    kind: Annotated[
        KindName | None, option("kind", "Train only this model.", case_sensitive=False)
    ] = None
    method: Annotated[
        Literal["ranker", "whatsnextapp"],
        option("method", "The network: Nextcast's own, or the paper's.", case_sensitive=False),
    ] = "ranker"
    seed: Annotated[
        int, option("seed", "The same seed and events give the same model.", min=0, max=2**32 - 1)
    ] = 0
    epochs: Annotated[
        int | None, option("epochs", "Stop here even if it still improves.", min=1)
    ] = None
    from_scratch: Annotated[
        bool, option("from-scratch", "Start from random weights, not from the current model's.")
    ] = False
    popular_apps: Annotated[
        bool,
        typer.Option(
            envvar="NEXTCAST_POPULAR_APPS",
            help="Keep the names of apps that many users share, to suggest them to new users.",
        ),
    ] = True
    max_events: Annotated[
        int, option("max-events", "Past this many of a kind, users are sampled.", min=1000)
    ] = 1_000_000

    def kinds(self) -> list[Kind]:
        if self.method == "whatsnextapp" and self.kind == KindName.CONTACT:
            raise NextcastError("WhatsNextApp predicts only apps; drop --kind or --method")
        if self.method == "whatsnextapp" or self.kind == KindName.APP:
            return ["app"]
        return ["contact"] if self.kind else ["app", "contact"]

    def fit(self, paper: Settings, say: Callable[[str], None]) -> Fit:
        def fit(kind: Kind, batches: Iterable[EventBatch], current: bytes | None) -> bytes:
            from nextcast.stream_app.lifecycle.retraining import CannotTrain

            say(f"Training the {kind} model")
            try:
                trained = self._train(kind, batches, current, paper, lambda text: say(f"  {text}"))
            except NextcastError as error:
                raise CannotTrain(str(error)) from None
            say(f"  {trained.summary}")
            return trained.data

        return fit

    def _train(
        self,
        kind: Kind,
        batches: Iterable[EventBatch],
        current: bytes | None,
        paper: Settings,
        progress: Callable[[str], None],
    ) -> Trained | TrainedPaper:
        if self.method == "whatsnextapp":
            from nextcast.models.papers.publishing import train_whatsnextapp

            settings = replace(paper, max_epochs=self.epochs or paper.max_epochs)
            return train_whatsnextapp(batches, settings, self.seed, progress, self.popular_apps)
        from nextcast.models.ranker.training import MOST_EPOCHS, train

        parent, epochs = None if self.from_scratch else current, self.epochs or MOST_EPOCHS
        return train(kind, batches, self.seed, parent, progress, epochs, self.popular_apps)
