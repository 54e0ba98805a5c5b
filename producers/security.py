"""TLS and SASL settings in the terms of the Kafka client libraries."""

import ssl
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nextcast.models.errors import NextcastError

if TYPE_CHECKING:
    from nextcast.producers.connection import Connection


def client_settings(connection: Connection) -> dict[str, Any]:
    settings = _common_settings(connection)
    if connection.sasl_token_file:
        from kafka.net.sasl.oauth import AbstractTokenProvider

        class TokenFile(AbstractTokenProvider):  # type: ignore[misc]
            def token(self) -> str:
                return _read_token(connection)

        settings["sasl_oauth_token_provider"] = TokenFile()
    return settings


def async_client_settings(connection: Connection) -> dict[str, Any]:
    settings = _common_settings(connection)
    if connection.sasl_token_file:
        from aiokafka.abc import AbstractTokenProvider

        class TokenFile(AbstractTokenProvider):  # type: ignore[misc]
            async def token(self) -> str:
                return _read_token(connection)

        settings["sasl_oauth_token_provider"] = TokenFile()
    return settings


def _common_settings(connection: Connection) -> dict[str, Any]:
    context = _tls_context(connection)
    protocol = "SSL" if context else "PLAINTEXT"
    if not connection.sasl_mechanism:
        return {"security_protocol": protocol, "ssl_context": context}
    if connection.sasl_token_file:
        _read_token(connection)  # so that a wrong path is reported at the start
    return {
        "security_protocol": f"SASL_{protocol}",
        "ssl_context": context,
        "sasl_mechanism": connection.sasl_mechanism,
        "sasl_plain_username": connection.sasl_user,
        "sasl_plain_password": connection.sasl_password and _Secret(connection.sasl_password),
    }


class _Secret(str):
    """Stays hidden when a library logs its settings."""

    def __repr__(self) -> str:
        return "'***'"


def _tls_context(connection: Connection) -> ssl.SSLContext | None:
    if not (connection.tls or connection.tls_ca or connection.tls_certificate):
        return None
    try:
        context = ssl.create_default_context(cafile=connection.tls_ca)
    except OSError:
        raise NextcastError(f"--tls-ca: {connection.tls_ca} is no readable PEM file") from None
    if connection.tls_certificate:
        try:
            context.load_cert_chain(connection.tls_certificate, connection.tls_key, password="")
        except OSError:
            raise NextcastError(
                "--tls-certificate and --tls-key must be readable PEM files that belong together,"
                " with no passphrase on the key"
            ) from None
    return context


def _read_token(connection: Connection) -> str:
    """Read for each new connection, so that whoever issues tokens can renew the file."""
    path = Path(connection.sasl_token_file or "")
    try:
        return path.read_text().strip()
    except OSError, UnicodeError:
        raise NextcastError(f"--sasl-token-file: {path} is no readable text file") from None
