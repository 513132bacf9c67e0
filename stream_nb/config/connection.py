"""How to reach a cluster, or the folder that stands in for one."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr


def listed(value: Any) -> Any:
    """Let a list be given as one string with commas."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


class Connection(BaseModel):
    """`options` are passed to every client, `consumer` and `producer` only to that kind."""

    model_config = ConfigDict(defer_build=True)

    bootstrap_servers: Annotated[list[str], BeforeValidator(listed)] = Field(
        ["127.0.0.1:9092"], min_length=1
    )
    client: Literal["kafka-python", "librdkafka"] = "kafka-python"
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    sasl_oauth_token_url: str | None = Field(None, pattern=r"^https?://")
    sasl_oauth_scope: str | None = None
    sasl_oauth_extensions: dict[str, str] = {}
    ssl_cafile: str | None = None
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None
    ssl_password: SecretStr | None = None
    session_seconds: float = Field(8, ge=1)
    timeout_seconds: float = Field(20, ge=2)
    options: dict[str, Any] = Field({}, repr=False)
    consumer: dict[str, Any] = Field({}, repr=False)
    producer: dict[str, Any] = Field({}, repr=False)
    _data_dir: Path | None = None

    def in_folder(self, data_dir: Path) -> Self:
        """A connection to SQLite in place of Kafka."""
        local = self.model_copy()
        local._data_dir = data_dir
        return local

    @property
    def data_dir(self) -> Path | None:
        return self._data_dir

    @property
    def address(self) -> str:
        return str(self.data_dir or ",".join(self.bootstrap_servers))

    @property
    def timeout_ms(self) -> int:
        return int(self.timeout_seconds * 1000)

    @property
    def fetches_tokens(self) -> bool:
        """Whether OAUTHBEARER is set up by these settings, and not by a client's own options."""
        is_in_options = any("oauth" in name for name in self.options)
        return (
            self.data_dir is None
            and self.security_protocol.startswith("SASL")
            and self.sasl_mechanism == "OAUTHBEARER"
            and bool(self.sasl_oauth_token_url or not is_in_options)
        )

    @property
    def settings_to_check(self) -> str:
        """The settings to name when a client cannot start."""
        return "kafka.sasl_mechanism and the rest of [kafka]" if self.sasl_mechanism else "[kafka]"

    def renamed(self, names: dict[str, str]) -> dict[str, Any]:
        """The settings that have a value, under the names that a client has for them."""
        values = {theirs: getattr(self, ours) for ours, theirs in names.items()}
        return {
            name: value.get_secret_value() if isinstance(value, SecretStr) else value
            for name, value in values.items()
            if value is not None
        }
