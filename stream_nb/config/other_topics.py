"""The tables `[input.TOPIC]` and `[schema_registry]`, for topics that other teams write."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from stream_nb.config.connection import listed
from stream_nb.config.field_paths import FieldPath, parse_paths


def _checked(path: str) -> str:
    parse_paths(path)
    return path


PathText = Annotated[str, AfterValidator(_checked)]
WHOLE_OBJECT = ""
"""The name under which `features` holds a path to an object of features."""


def _named(features: Any) -> Any:
    if isinstance(features, list):
        return {str(path): path for path in features}
    return {WHOLE_OBJECT: features} if isinstance(features, str) else features


class InputSettings(BaseModel):
    """Where the fields of an event or of feedback are in the records of one topic."""

    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)

    format: Literal["json", "avro", "text", "mail"] = "json"
    key_format: Literal["text", "integer", "json", "avro"] | None = None
    id: PathText | None = None
    text: Annotated[list[PathText], BeforeValidator(listed)] = []
    mail: PathText | None = None
    features: Annotated[dict[str, PathText], BeforeValidator(_named)] = {}
    label: PathText | None = None
    user: PathText | None = None

    @property
    def payload_paths(self) -> list[str]:
        return [*self.text, *filter(None, [self.mail]), *self.features.values()]

    @property
    def paths(self) -> list[str]:
        """If there are none, the records have our own fields."""
        return [*self.payload_paths, *filter(None, [self.id, self.label, self.user])]

    @property
    def value_paths(self) -> list[FieldPath]:
        return [it for path in self.paths for it in parse_paths(path) if it.root == "value"]

    @property
    def has_events(self) -> bool:
        return bool(self.payload_paths or not (self.paths or self.format == "avro"))

    @property
    def needs_registry(self) -> bool:
        return "avro" in (self.format, self.key_format)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.format in ("text", "mail") and any(path.steps for path in self.value_paths):
            raise ValueError(f"{self.format} has no fields: use @value, @key or @header.NAME")
        if self.format == "text" and not self.value_paths:
            self.text = [*self.text, "@value"]
        if self.format == "mail" and self.paths and not self.value_paths:
            self.mail = "@value"
        if self.mail and (self.text or self.features):
            raise ValueError("an event with mail has no text or features: map one or the other")
        if not (self.has_events or (self.id and self.label)):
            raise ValueError("map text, mail or features for events, or id and label for feedback")
        return self


def by_topic(tables: Any) -> Any:
    """Put a name with dots together again, which TOML takes apart unless it is in quotes.

    >>> by_topic({"shop": {"orders": {"id": "@key"}}})
    {'shop.orders': {'id': '@key'}}
    """
    if not isinstance(tables, dict):
        return tables
    found: dict[str, Any] = {}
    for name, table in tables.items():
        is_prefix = isinstance(table, dict) and table and "features" not in table
        if is_prefix and all(isinstance(inner, dict) for inner in table.values()):
            found |= {f"{name}.{rest}": inner for rest, inner in by_topic(table).items()}
        else:
            found[name] = table
    return found


class RegistrySettings(BaseModel):
    """`options` are passed to confluent-kafka's client of the registry."""

    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)

    url: str | None = None
    username: str | None = None
    password: SecretStr | None = None
    ssl_cafile: str | None = None
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None
    ssl_password: SecretStr | None = None
    options: dict[str, Any] = Field({}, repr=False)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        """Messages name the URL, so it may hold no secret."""
        if url and "@" in url:
            raise ValueError("move the login to schema_registry.username and .password")
        if url and not all(re.match(r"https?://[^/]", part) for part in listed(url)):
            raise ValueError("write it as http://HOST:PORT or https://HOST:PORT")
        return url
