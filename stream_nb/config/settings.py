"""Every setting, with its default. docs/settings.md describes them."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from stream_nb.config.connection import Connection, listed
from stream_nb.config.other_topics import InputSettings, RegistrySettings, by_topic
from stream_nb.limits import MAX_CLASSES

MAIN = "main"
"""The name of the model that the table `[model]` describes."""
MAX_MODEL_NAME = 64

Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
Topics = Annotated[list[Topic], BeforeValidator(listed)]
Words = Annotated[list[str], BeforeValidator(listed)]
Port = Annotated[int, Field(ge=0, le=65535)]
Label = str | int | bool


def _labels(value: Any) -> Any:
    """In one string with commas, integers and booleans are spelt as in JSON."""
    if not isinstance(value, str):
        return value
    typed = re.compile(r"0|-?[1-9][0-9]*|true|false")
    return [orjson.loads(word) if typed.fullmatch(word) else word for word in listed(value) if word]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True)


class TopicSettings(Section):
    """A topic that is not given is named `<name>.<its key>`."""

    events: Topics = Field([], min_length=1)
    labels: Topics = Field([], min_length=1)
    predictions: Topic = ""
    dead_letters: Topic = ""
    journal: Topic = ""
    handoff: Topic = ""
    raw_mail: Topics = []
    manage: bool = True
    partitions: int = Field(4, ge=1)
    replication_factor: int | None = Field(None, ge=1)

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys([*self.events, *self.labels, self.handoff]))

    @property
    def everything(self) -> list[str]:
        return [*self.inputs, self.predictions, self.dead_letters, self.journal]


class KafkaSettings(Connection, Section):
    batch_records: int = Field(10_000, ge=1)
    batch_milliseconds: float = Field(20, ge=0)
    skip_lost_input: bool = False

    @property
    def batch_bytes(self) -> int:
        """A commit on SQLite is cheap, and the clients of `serve` wait while a batch is learned."""
        return 512 << 10 if self.data_dir else 8 << 20


class ModelSettings(Section):
    kind: str = "discriminative"
    params: dict[str, Any] = {}
    self_training: bool = True


class FeatureSettings(Section):
    pairs: bool = True
    grams: bool = True
    binary: bool = True
    seed: int = Field(0, ge=0, lt=2**61)


class ChallengerSettings(ModelSettings):
    """The kind, and features that are not given, are those of `main`."""

    start: str = Field("empty", min_length=1)
    features: FeatureSettings = Field(default_factory=FeatureSettings.model_construct)


class DecisionSettings(Section):
    loss: dict[str, dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]]] = {
        "ham": {"spam": 9},
        "spam": {"ham": 1},
    }
    unsure_cost: float = Field(0.5, ge=0)
    min_examples: int = Field(20, ge=0)
    reasons: int = Field(0, ge=0, le=100)


class FeedbackSettings(Section):
    ledger_entries: int = Field(1_000_000, ge=1, le=100_000_000)
    ledger_days: float = Field(30, gt=0)
    waiting: int = Field(100_000, ge=0)
    patience_seconds: float = Field(300, ge=0)
    cache_megabytes: int = Field(64, ge=0)


class EvaluationSettings(Section):
    window: int = Field(1000, ge=1, le=1_000_000)
    fading: float = Field(0.999, gt=0, le=1)


class ListenerSettings(Section):
    host: str = "127.0.0.1"
    port: Port
    max_megabytes: float = Field(64, gt=0)
    idle_seconds: float = Field(30, gt=0)
    connections: int = Field(256, ge=1)

    @property
    def max_bytes(self) -> int:
        return int(self.max_megabytes * (1 << 20))


class HttpSettings(ListenerSettings):
    port: Port = 8000
    token: SecretStr | None = None


class SpamdSettings(ListenerSettings):
    port: Port = 7833
    tell_from: Words = ["127.0.0.0/8", "::1"]
    backlog_megabytes: float = Field(64, gt=0)


class MilterSettings(ListenerSettings):
    port: Port = 7834
    idle_seconds: float = Field(7200, gt=0)
    """A mail server is silent while it waits for its own client, who must not outwait us."""
    reject_score: float | None = Field(None, ge=5)
    login: Literal["auto", "address", "name"] = "auto"
    recipient_delimiter: str = "+"


class LogSettings(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["auto", "json", "text"] = "auto"


class Settings(Section):
    name: Topic = "stream-nb"
    data_dir: Annotated[Path | None, BeforeValidator(lambda path: path or None)] = None
    classes: Annotated[list[Label], BeforeValidator(_labels)] = Field(
        ["ham", "spam"], max_length=MAX_CLASSES
    )
    positive: Label | None = None
    keep: Literal["all", "text", "hashes"] = "text"
    topics: TopicSettings = Field(default_factory=TopicSettings.model_construct)
    input: Annotated[dict[Topic, InputSettings], BeforeValidator(by_topic)] = {}
    schema_registry: RegistrySettings = Field(default_factory=RegistrySettings.model_construct)
    kafka: KafkaSettings = Field(default_factory=KafkaSettings.model_construct)
    model: ModelSettings = Field(default_factory=ModelSettings.model_construct)
    challengers: dict[str, ChallengerSettings] = Field({}, max_length=16)
    features: FeatureSettings = Field(default_factory=FeatureSettings.model_construct)
    decision: DecisionSettings = Field(default_factory=DecisionSettings.model_construct)
    feedback: FeedbackSettings = Field(default_factory=FeedbackSettings.model_construct)
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings.model_construct)
    http: HttpSettings = Field(default_factory=HttpSettings.model_construct)
    spamd: SpamdSettings = Field(default_factory=SpamdSettings.model_construct)
    milter: MilterSettings = Field(default_factory=MilterSettings.model_construct)
    log: LogSettings = Field(default_factory=LogSettings.model_construct)

    @property
    def needs_registry(self) -> bool:
        return any(table.needs_registry for table in self.input.values())

    @property
    def model_names(self) -> list[str]:
        return [MAIN, *self.challengers]

    def of_model(self, name: str) -> Self:
        """The settings with a challenger's in place of those of `main`."""
        own = self.challengers.get(name)
        return self.model_copy(update={"model": own, "features": own.features}) if own else self

    @model_validator(mode="after")
    def _choose_kind(self) -> Self:
        """Mapped features need a model that takes them, which the mail model does not."""
        has_features = any(table.features for table in self.input.values())
        if has_features and "kind" not in self.model.model_fields_set:
            self.model.kind = "adaptive"
        return self

    @model_validator(mode="after")
    def _complete_challengers(self) -> Self:
        for name, own in self.challengers.items():
            if name == MAIN or not re.fullmatch(rf"[\w-]{{1,{MAX_MODEL_NAME}}}", name):
                raise ValueError(
                    f"no challenger can be named {name!r}: use up to {MAX_MODEL_NAME} letters, "
                    f"digits, - and _, and not {MAIN}, which is the name of [model]"
                )
            own.kind = own.kind if "kind" in own.model_fields_set else self.model.kind
            given = own.features.model_dump(exclude_unset=True)
            own.features = self.features.model_copy(update=given)
        return self

    @model_validator(mode="after")
    def _name_topics(self) -> Self:
        topics = self.topics
        topics.events = topics.events or self._default_inputs("events")
        topics.labels = topics.labels or self._default_inputs("labels")
        own = ("predictions", "dead_letters", "journal", "handoff")
        for key in own:
            setattr(topics, key, getattr(topics, key) or f"{self.name}.{key.replace('_', '-')}")
        written = [getattr(topics, key) for key in own]
        if len({*written}) < len(own) or {*written} & {*topics.events, *topics.labels}:
            raise ValueError(f"topics.{', .'.join(own)} must each be a topic of its own")
        if not {*topics.raw_mail} <= {*topics.events, *topics.labels}:
            raise ValueError("topics.raw_mail may only name topics of topics.events or .labels")
        return self

    def _default_inputs(self, kind: Literal["events", "labels"]) -> list[str]:
        """Our own topic, and the others of this kind that only an `[input]` table names."""
        named = {*self.topics.events, *self.topics.labels}
        tables = self.input.items()
        others = [n for n, it in tables if n not in named and it.has_events == (kind == "events")]
        return list(dict.fromkeys([f"{self.name}.{kind}", *others]))

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        challengers = {f"challengers.{name}": own for name, own in self.challengers.items()}
        models = {"model": self.model, **challengers}
        others = [key for key, model in models.items() if model.kind != "adaptive"]
        for name, table in self.input.items():
            if name not in (*self.topics.events, *self.topics.labels):
                raise ValueError(f"[input.{name}] is not read: list it in topics.events or .labels")
            if name in self.topics.raw_mail:
                raise ValueError(f"{name} has an [input] table: take it out of topics.raw_mail")
            if table.features and table.text and others:
                raise ValueError(
                    f"[input.{name}] maps text and features, which only the adaptive model takes "
                    f'together: set {others[0]}.kind = "adaptive", or map just one'
                )
        return self

    @model_validator(mode="after")
    def _use_data_dir(self) -> Self:
        """Nothing else manages the topics there, and one partition keeps all records in order."""
        if self.data_dir:
            self.data_dir = Path(os.path.expanduser(self.data_dir)).absolute()  # noqa: PTH111
            self.kafka = self.kafka.in_folder(self.data_dir)
            self.topics.manage, self.topics.partitions, self.topics.replication_factor = True, 1, 1
            if "cache_megabytes" not in self.feedback.model_fields_set:
                self.feedback.cache_megabytes = 2  # An event is quickly read again.
        return self

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        names, loss = {str(label).lower() for label in self.classes}, self.decision.loss
        if len(names) < len(self.classes):
            raise ValueError("classes names a class twice")
        priced = {name.lower() for actual, row in loss.items() for name in (actual, *row)}
        if priced & names and priced - names:
            raise ValueError(f"decision.loss names {min(priced - names)}, which classes does not")
        return self
