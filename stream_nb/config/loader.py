"""Settings read from a TOML file and the environment."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from stream_nb.config.other_topics import InputSettings
from stream_nb.config.settings import ChallengerSettings, Settings
from stream_nb.errors import UserError

_PREFIX = "STREAM_NB_"


def load_settings(path: Path | None = None, environ: Mapping[str, str] = os.environ) -> Settings:
    """Read a file, if any, and let variables such as STREAM_NB_HTTP__PORT override it."""
    values = _read(path) if path else {}
    variables = {
        name.removeprefix(_PREFIX).lower(): environ[name]
        for name in sorted(environ)
        if name.startswith(_PREFIX)
    }
    if variables:
        _override(values, _from_environment(variables), variables)
    try:
        return Settings.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise UserError(_explain(error["type"], error["loc"], error["msg"])) from None


def _read(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read {path} ({error.strerror}): check --config") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not TOML in UTF-8 ({error}): correct it") from None
    # All commands must find the same folder, wherever they are run.
    if isinstance(folder := values.get("data_dir"), str) and folder[:1] not in ("", "~"):
        values["data_dir"] = path.parent / folder
    tables = values["challengers"].values() if type(values.get("challengers")) is dict else ()
    for own in [it for it in tables if type(it) is dict and type(it.get("start")) is str]:
        if own["start"] not in ("", "empty", "copy"):
            own["start"] = str(path.parent / os.path.expanduser(own["start"]))  # noqa: PTH111
    return values


def _from_environment(variables: Mapping[str, str]) -> dict[str, Any]:
    # The import is slow, so a command that has no variables to read goes without it.
    from stream_nb.config.environment import EnvironmentSource

    found = EnvironmentSource(variables)()
    # The source skips names that it does not know. Misspelt ones are added for validation to
    # refuse, but not all: Kubernetes sets STREAM_NB_PORT and the like for a service of our name.
    for key, nested, _ in (name.partition("__") for name in variables):
        if key not in found and (nested or get_close_matches(key, setting_keys(), cutoff=0.75)):
            found[key] = {}
    return found


def _override(
    table: dict[str, Any], found: dict[str, Any], variables: Mapping[str, str], prefix: str = ""
) -> None:
    """A variable replaces all of what it names, even a whole table, and leaves the rest alone."""
    for key, value in found.items():
        if prefix + key in variables or not isinstance(table.get(key), dict):
            table[key] = value
        else:
            _override(table[key], value, variables, f"{prefix}{key}__")


def setting_keys(section: type[BaseModel] = Settings) -> list[str]:
    found = []
    for name, field in section.model_fields.items():
        found.append(name)
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            found += [f"{name}.{key}" for key in setting_keys(field.annotation)]
    return found


def _explain(kind: str, location: Sequence[str | int], message: str) -> str:
    key = ".".join(map(str, location))
    if location[:1] == ("challengers",) and len(location) == 2:
        return f"setting {key}: a challenger needs a name, as in [challengers.rival]"
    if kind != "extra_forbidden":
        message = message.removeprefix("Value error, ")
        return f"setting {key}: {message}" if key else message
    if location[0] == "input":
        known = ", ".join(InputSettings.model_fields)
        return f"there is no setting {key}: an [input] table has {known}"
    if location[0] == "challengers" and len(location) == 3:
        known = ", ".join(ChallengerSettings.model_fields)
        return f"there is no setting {key}: a [challengers.NAME] table has {known}"
    if close := get_close_matches(key, setting_keys(), 1, 0.8):
        return f"there is no setting {key}: did you mean {close[0]}?"
    home = {"model": "model.params", "kafka": "kafka.options"}.get(str(location[0]))
    remedy = f"if it is a parameter, put it under {home}" if home else "see docs/settings.md"
    return f"there is no setting {key}: {remedy}"
