"""Where Kafka is and how to sign in: set once, for every client."""

import logging
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nextcast.models.errors import NextcastError
from nextcast.models.events import Kind

if TYPE_CHECKING:
    from kafka import KafkaAdminClient

SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
CONNECT_SECONDS = 5
_ADDRESS = re.compile(r"(?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\]):(?P<port>\d{1,5})")


@dataclass(frozen=True)
class Connection:
    """A Kafka cluster, our credentials for it, and the names of our topics there."""

    broker: str = "127.0.0.1:9092"  # host:port, or several with commas
    prefix: str = "nextcast"
    partitions: int | None = None  # of new topics; None follows the event topics, if they exist
    tls: bool = False
    tls_ca: Path | None = None
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    sasl_mechanism: str | None = None
    sasl_user: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    sasl_token_file: Path | None = None

    def __post_init__(self) -> None:
        for address in self.addresses:
            match = _ADDRESS.fullmatch(address)
            if not match or not 0 < int(match["port"]) < 65536:
                # The value stays out of the message: it could be a URL that holds a password.
                raise NextcastError("--broker must be host:port, such as 127.0.0.1:9092")
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", self.prefix):
            raise NextcastError("--topic-prefix takes up to 100 letters, digits, '.', '_' or '-'")
        if self.tls_key and not self.tls_certificate:
            raise NextcastError("--tls-key needs --tls-certificate")
        if self.sasl_mechanism is None:
            if self.sasl_user or self.sasl_password or self.sasl_token_file:
                raise NextcastError("credentials were given, but no --sasl-mechanism")
        elif self.sasl_mechanism not in SASL_MECHANISMS:
            raise NextcastError(f"--sasl-mechanism must be one of {', '.join(SASL_MECHANISMS)}")
        elif self.sasl_mechanism == "OAUTHBEARER":
            if not self.sasl_token_file:
                raise NextcastError("OAUTHBEARER needs --sasl-token-file")
        elif not (self.sasl_user and self.sasl_password):
            raise NextcastError(
                f"{self.sasl_mechanism} needs --sasl-user and NEXTCAST_SASL_PASSWORD"
            )

    @property
    def addresses(self) -> list[str]:
        return [address.strip() for address in self.broker.split(",")]

    def topic(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def events_topic(self, kind: Kind) -> str:
        return self.topic("app-events" if kind == "app" else "call-events")

    def predictions_topic(self, kind: Kind) -> str:
        return self.topic(f"{kind}-predictions")

    def kafka_python(self) -> dict[str, Any]:
        """Keyword arguments for any kafka-python client."""
        from nextcast.producers.security import client_settings

        return {"bootstrap_servers": self.addresses, **client_settings(self)}

    def aiokafka(self) -> dict[str, Any]:
        """Keyword arguments for any aiokafka client."""
        from nextcast.producers.security import async_client_settings

        return {"bootstrap_servers": self.addresses, **async_client_settings(self)}

    @contextmanager
    def admin(self) -> Iterator[KafkaAdminClient]:
        """A kafka-python admin client. Whatever Kafka refuses becomes a `NextcastError`."""
        from kafka import KafkaAdminClient
        from kafka.errors import KafkaError

        from nextcast.producers.cluster import Cluster

        log = logging.getLogger("kafka")
        log.setLevel(log.level or logging.CRITICAL)  # the error below says it once
        settings = self.kafka_python()
        reached = self._first_reachable(settings["ssl_context"])
        try:
            if self.sasl_mechanism:
                with Cluster(self) as cluster:
                    cluster.sign_in(reached)
            with KafkaAdminClient(**settings, bootstrap_timeout_ms=CONNECT_SECONDS * 1000) as admin:
                yield admin
        except KafkaError as error:
            raise self.explain(error) from None

    def explain(self, error: Exception) -> NextcastError:
        """Word an error of either client library for the user."""
        name = type(error).__name__
        if "Authentication" in name or "Sasl" in name:
            cure = "refused the sign-in; check the credentials, --sasl-mechanism and --tls"
        elif "Authorization" in name:
            cure = f"denied access ({name}); grant it on all names that begin with {self.prefix}"
        elif "InvalidReceive" in name:
            cure = "answers in another protocol; check the port, and whether it needs --tls"
        elif re.search("Timeout|TimedOut|Connection|NodeNotReady|Cancelled", name):
            cure = "does not answer; check that it runs, and --broker, --tls and --sasl-mechanism"
        else:
            cure = f"reported {error}"
        return NextcastError(f"Kafka at {self.broker} {cure}")

    def _first_reachable(self, context: ssl.SSLContext | None) -> int:
        """Fail at once and with the cause, where a client would retry in silence."""
        for position, address in enumerate(self.addresses):
            host, _, port = address.rpartition(":")
            host = host.strip("[]")
            try:
                with socket.create_connection((host, int(port)), CONNECT_SECONDS) as link:
                    if context:
                        context.wrap_socket(link, server_hostname=host).close()
                    return position
            except ssl.SSLCertVerificationError as error:
                problem = f"{error.verify_message}; pass its authority's certificate as --tls-ca"
            except ssl.SSLError, ConnectionResetError:
                problem = "the TLS handshake failed; check that this port serves TLS"
            except (OSError, UnicodeError) as error:
                cause = getattr(error, "strerror", None) or error
                problem = f"{cause}; start one with `nextcast broker`, or set --broker"
        raise NextcastError(f"cannot reach Kafka at {self.broker}: {problem}")
