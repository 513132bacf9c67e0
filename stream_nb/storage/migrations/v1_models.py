"""Models, from format version 1 to 2."""

import numpy as np

from stream_nb.examples import Floats
from stream_nb.storage.state import State

_KEYS = {"tally": "class_totals", "dials": "scalars", "mass": "feature_totals"}
_HISTORY = 40_000
MAIL_WEIGHT = 50 / 64
"""The weight that adds as much to the mail model's counts as a weight of 1 did in version 1."""
_HEADROOM = 1.03
"""About how far version 1 let ham outweigh spam. Its counts suit no other balance."""


def model(old: State) -> State:
    learned = {
        name: _renamed(store) if isinstance(store, dict) else store
        for name, store in old["learned"].items()
    }
    new = _renamed(old)
    if old["kind"] == "discriminative":
        new["class_totals"] = _with_sums_of_counts(old["tally"], learned["counts"])
        learned = _mail_model(learned)
    return {**new, "learned": {**learned, "feature_settings": None}}


def _renamed(old: State) -> State:
    return {_KEYS.get(key, key): value for key, value in old.items()}


def _mail_model(old: State) -> State:
    """The counts carry on. The calibration goes, and nothing is remembered for replay yet."""
    memory = np.zeros(old["memory"]["shape"])
    memory.reshape(-1)[old["memory"].get("at", slice(None))] = old["memory"]["values"]
    memory = memory[memory[:, 1] != 0]
    clocks, digests, weights = memory[memory[:, 0].argsort()][-_HISTORY:, :3].T
    serials = -1 - clocks.astype(np.int64)
    entries = np.rec.fromarrays([serials, digests.astype(np.int64), weights * MAIL_WEIGHT])
    return {
        "counts": old["counts"],
        "buffer": {},
        "first_headroom": _HEADROOM,
        "users": [],
        "additions": {"at": [], "entries": []},
        "history": {"at": serials % _HISTORY, "entries": entries},
    }


def _with_sums_of_counts(tally: Floats, counts: State) -> Floats:
    """Version 1 balanced the classes by weight, so each gets that share of all the counts."""
    weights, examples, _ = np.reshape(tally, (-1, 3)).T
    shares = weights / (weights.sum() or 1)
    return np.column_stack(
        [weights * MAIL_WEIGHT, examples, shares * counts["cells"]["values"].sum()]
    )
