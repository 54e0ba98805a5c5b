"""Options of the two commands that run for long: the worker and the trainer."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.option import option

if TYPE_CHECKING:
    from nextcast.stream_app.kafka.avro import AvroEvents


@dataclass(frozen=True)
class ServiceOptions:
    json_logs: Annotated[bool, option("json-logs", "Log one JSON object a line.")] = False
    schema_registry: Annotated[
        str | None,
        option("schema-registry", "Also read Avro events, with schemas from here.", metavar="URL"),
    ] = field(default=None, repr=False)

    def start_logging(self) -> None:
        if self.json_logs:
            from nextcast.stream_app.cli.json_logs import log_as_json

            log_as_json()

    def avro(self) -> AvroEvents | None:
        if self.schema_registry is None:
            return None
        try:
            from nextcast.stream_app.kafka.avro import AvroEvents
        except ModuleNotFoundError:
            raise NextcastError("--schema-registry needs `pip install 'nextcast[avro]'`") from None
        return AvroEvents(self.schema_registry)
