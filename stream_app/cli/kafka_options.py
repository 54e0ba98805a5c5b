"""The options of every command that talks to Kafka."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from nextcast.stream_app.cli.option import option

if TYPE_CHECKING:
    from nextcast.producers.connection import Connection


@dataclass(frozen=True)
class KafkaOptions:
    broker: Annotated[str, option("broker", "Kafka's host:port, or several with commas.")] = (
        "127.0.0.1:9092"
    )
    topic_prefix: Annotated[str, option("topic-prefix", "Begins every topic's name.")] = "nextcast"
    partitions: Annotated[
        int | None,
        option("partitions", "Partitions of topics that do not exist yet (4).", min=1, max=10_000),
    ] = None
    tls: Annotated[bool, option("tls", "Use TLS, trusting the system's authorities.")] = False
    tls_ca: Annotated[Path | None, option("tls-ca", "Use TLS, trusting this PEM file.")] = None
    tls_certificate: Annotated[
        Path | None, option("tls-certificate", "Our certificate (PEM), for mutual TLS.")
    ] = None
    tls_key: Annotated[Path | None, option("tls-key", "That certificate's key (PEM).")] = None
    sasl_mechanism: Annotated[
        str | None,
        option("sasl-mechanism", "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER."),
    ] = None
    sasl_user: Annotated[str | None, option("sasl-user", "For PLAIN and SCRAM.")] = None
    sasl_password: Annotated[
        str | None, option("sasl-password", "Prefer the variable: others can see flags.")
    ] = field(default=None, repr=False)
    sasl_token_file: Annotated[
        Path | None, option("sasl-token-file", "Holds the current OAUTHBEARER token.")
    ] = None

    def connection(self) -> Connection:
        from nextcast.producers.connection import Connection

        settings = dict(vars(self))
        settings["prefix"] = settings.pop("topic_prefix")
        settings["sasl_mechanism"] = self.sasl_mechanism and self.sasl_mechanism.upper()
        return Connection(**settings)
