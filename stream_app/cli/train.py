"""`nextcast train`."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.kafka_options import KafkaOptions
from nextcast.stream_app.cli.log_options import LOGS_HELP, LogFlags, open_logs
from nextcast.stream_app.cli.model_options import ModelOptions
from nextcast.stream_app.cli.service_options import ServiceOptions
from nextcast.stream_app.cli.signals import until_interrupted
from nextcast.stream_app.cli.train_options import KafkaRounds, TrainingOptions
from nextcast.stream_app.cli.whatsnextapp_options import WhatsNextAppOptions

if TYPE_CHECKING:
    from nextcast.models.events import Kind
    from nextcast.models.store.store import ModelStore
    from nextcast.stream_app.lifecycle.retraining import Fit
    from nextcast.stream_app.lifecycle.sample import Sample

log = logging.getLogger(__name__)
_RECENT_SECONDS, _COOLDOWN_SECONDS = 7 * 86_400, 600
_SUFFIX = ".safetensors"


def train(
    logs: Annotated[list[Path] | None, typer.Argument(metavar="LOG", help=LOGS_HELP)] = None,
    *,
    rounds: KafkaRounds,
    models: ModelOptions,
    out: Annotated[
        Path | None,
        typer.Option(
            envvar="NEXTCAST_TRAIN_OUT",
            metavar=f"FILE{_SUFFIX}|FOLDER",
            help="Train from scratch on all of the logs, write here, and leave the store alone.",
        ),
    ] = None,
    training: TrainingOptions,
    paper: WhatsNextAppOptions,
    flags: LogFlags,
    kafka: KafkaOptions,
    service: ServiceOptions,
) -> None:
    """Train on logs or on Kafka's recent events, and promote a model that beats the current one."""
    if bool(logs) == rounds.from_kafka:
        raise NextcastError("give either logs or --from-kafka")
    if logs and rounds != KafkaRounds():
        raise NextcastError("--every, --recent and --cooldown go with --from-kafka, not with logs")
    if rounds.from_kafka and (out or flags != LogFlags()):
        raise NextcastError("--out and the options for reading logs do not go with --from-kafka")
    if training.method != "whatsnextapp" and paper != WhatsNextAppOptions():
        raise NextcastError("WhatsNextApp's options need --method whatsnextapp")
    service.start_logging()
    logging.basicConfig(format="%(asctime)s %(message)s" if rounds.every else "%(message)s")
    logging.getLogger("nextcast").setLevel(logging.INFO)
    kinds, fit = training.kinds(), training.fit(paper.settings(), log.info)
    if not logs:
        return _from_kafka(kinds, fit, rounds, training, kafka, service, models)

    from nextcast.stream_app.lifecycle.retraining import retrain
    from nextcast.stream_app.lifecycle.sample import Sample

    store = None if out else _writable(models)
    with ExitStack() as cleanup:
        samples = {
            k: cleanup.enter_context(Sample(k, training.max_events, training.seed)) for k in kinds
        }
        for batch in open_logs(logs, flags):
            for sample in samples.values():
                sample.add(batch)
        if not (samples := {kind: sample for kind, sample in samples.items() if len(sample)}):
            raise NextcastError(f"the logs hold no {_nouns(kinds)} to train on")
        for kind in (kind for kind, sample in samples.items() if not sample.is_whole):
            log.info("The %s model learns from a sample of the users; see --max-events", kind)
        if store:
            origin = ", ".join(path.name for path in logs[:3]) + (" and more" if logs[3:] else "")
            _each(list(samples), lambda kind: retrain(store, samples[kind], fit, origin))
        elif out:
            _write(samples, fit, out)
    return None


def _from_kafka(
    kinds: list[Kind],
    fit: Fit,
    rounds: KafkaRounds,
    training: TrainingOptions,
    kafka: KafkaOptions,
    service: ServiceOptions,
    models: ModelOptions,
) -> None:
    connection = kafka.connection()
    with connection.admin():  # a wrong address is reported before the slow imports
        pass
    from nextcast.stream_app.lifecycle.trainer import Trainer

    recent, store = rounds.recent or _RECENT_SECONDS, _writable(models)
    trainer = Trainer(connection, store, fit, recent, training.max_events, training.seed)
    if avro := service.avro():
        trainer.decode = avro.decode_on_loop
    if rounds.every:
        with until_interrupted():
            for outcome in trainer.forever(
                kinds, rounds.every, rounds.cooldown or _COOLDOWN_SECONDS
            ):
                typer.echo(outcome)
    elif not _each(kinds, trainer.round):
        raise NextcastError(f"no {_nouns(kinds)} arrived lately; send some, or raise --recent")


def _write(samples: dict[Kind, Sample], fit: Fit, out: Path) -> None:
    from nextcast.models.store.files import Files

    is_file = out.suffix.lower() == _SUFFIX
    if is_file and len(samples) > 1:
        raise NextcastError(f"{out} can hold one model of the two; pass --kind, or a folder")
    (out.parent if is_file else out).mkdir(parents=True, exist_ok=True)

    def write(kind: Kind) -> str:
        path = out if is_file else out / f"{kind}{_SUFFIX}"
        Files(str(path.parent)).write(path.name, fit(kind, samples[kind].everything(), None))
        return f"{kind} model written to {path}"

    _each(list(samples), write)


def _each(kinds: list[Kind], run: Callable[[Kind], object]) -> bool:
    """Print each kind's result. One with too few events is no failure if the other has enough."""
    from nextcast.stream_app.lifecycle.retraining import CannotTrain

    trained, shortages = False, []
    for kind in kinds:
        try:
            if result := run(kind):
                typer.echo(result)
                trained = True
        except CannotTrain as error:
            shortages.append(f"no {kind} model: {error}")
    if shortages and not trained:
        raise NextcastError("\n".join(shortages))
    for shortage in shortages:
        log.warning(shortage)
    return trained


def _writable(models: ModelOptions) -> ModelStore:
    """Fail now, and not after the training."""
    store = models.store()
    store.prepare()
    log.info("Model store: %s", store)
    return store


def _nouns(kinds: list[Kind]) -> str:
    return " or ".join("app events" if kind == "app" else "calls" for kind in kinds)
