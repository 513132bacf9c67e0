"""What an engine shows of itself."""

from collections import Counter
from dataclasses import dataclass

from stream_nb.evaluation.measures import Measures


@dataclass(frozen=True)
class Stats:
    """A copy as of one moment, so that the engine can go on while it is read."""

    measures: Measures
    """Of the predictions that were served, by whichever model."""
    serving: str
    own_measures: dict[str, Measures]
    """Of each model's own predictions, if there are challengers."""
    counts: Counter[str]
    """Records and what came of them, by kind."""
    examples: list[int]
    """For each class, how many examples are now learned."""
    model_version: int
    fill: float
    """The share of the model's room for features that is in use."""
    overruled: int
    """How many decisions would have been others, had every class had enough examples."""
    ledger_entries: int
    ledger_capacity: int
    pending_feedback: int
    pending_capacity: int
