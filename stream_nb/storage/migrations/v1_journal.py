"""Snapshots, entries, handoffs and model files, from format version 1 to 2.

Version 1 held one model, and one row for each event with its label and that model's outcome.
It knew no users, and its handoffs held no features.
"""

from typing import Any

import numpy as np

from stream_nb.storage.migrations import v1_measures, v1_models
from stream_nb.storage.state import State

_MODEL = "main"
_NO_PREFERENCES = dict.fromkeys(("counts", "written_to"), np.zeros((0, 2), np.int64))
_OF_EVENT = ("key", "digest", "topic", "partition", "offset", "timestamp", "entered", "label")


def upgrade(old: State) -> State:
    if "model" in old:
        old = {**old, "model": v1_models.model(old["model"])}
    if "messages" in old:
        return {**old, "messages": [*map(_message, old["messages"])], "features": None}
    if "books" in old:
        return _snapshot(old)
    return {**old, "change": _change(old["change"])} if old.get("change") else old


def _message(row: list[Any]) -> list[Any]:
    """It gains a user, and its verdict the name of a model."""
    *fields, verdict = row
    return [*fields, verdict and [*verdict, _MODEL], None]


def _snapshot(old: State) -> State:
    ledger = old["books"]["ledger"]
    scale = v1_models.MAIL_WEIGHT if old["model"]["kind"] == "discriminative" else 1
    events, labels, outcomes, weights = {}, {}, {}, {}
    serial, logged = ledger["first"], 0
    for number, run in ledger["runs"].items():
        columns = run["columns"]
        is_labeled = columns["label"] >= 0
        # The time of a label was not kept, so that of its event stands in for it.
        labels[number] = {
            "event": serial + np.flatnonzero(is_labeled),
            "label": columns["label"][is_labeled],
            "time": columns["entered"][is_labeled],
        }
        events[number] = _arrivals({name: columns[name] for name in _OF_EVENT}) | {
            "taught": np.ones(len(is_labeled), np.bool_),
            "last_label": (logged + is_labeled.cumsum()) * is_labeled,
        }
        outcomes[number] = {
            **{name: columns[name] for name in ("decided", "unsure")},
            **{f"log_proba {c}": column for c, column in run["log_proba"].items()},
            "receipt": v1_measures.receipts(columns["receipt"]),
        }
        weights[number] = {
            "learned": columns["label"],
            "weight": columns["weight"] * scale,
            "clock": columns["clock"],
        }
        serial, logged = serial + len(is_labeled), logged + int(is_labeled.sum())
    model = {
        "model": old["model"],
        "features": old["features"],
        "preferences": _NO_PREFERENCES,
        "classes": old["model"]["classes"],
        "weights": {"first": ledger["first"], "runs": weights},
        "evaluation": None,
    }
    served = {
        "first": 1,
        "classes": len(model["classes"]),
        "measures": v1_measures.measures(old["books"]["measures"]),
        "outcomes": {"first": ledger["first"], "runs": outcomes},
    }
    return {
        "models": {_MODEL: model},
        "serving": _MODEL,
        "served": served,
        "models_changed": False,
        "ledger": {
            "capacity": ledger["capacity"],
            "events": {"first": ledger["first"], "runs": events, "topics": ledger["topics"]},
            "labels": {"first": 1, "runs": labels},
            "users": [],
        },
        "pending": _pending(old["waiting"]),
        "counts": old["books"]["counts"],
        "offsets": old["offsets"],
        "topic_ids": old["topic_ids"],
    }


def _arrivals(old: State) -> State:
    """Version 1 counted no verdicts, so labels on its events must not count as reports on any."""
    return {**old, "came_labeled": np.ones(len(old["key"]), np.bool_)}


def _pending(old: State) -> State:
    return {**old, "added": [[number, [*row, None], since] for number, row, since in old["added"]]}


def _change(old: State) -> State:
    batches = {
        number: {
            "events": _arrivals(batch["arrivals"]),
            "micro_batches": {n: _micro_batch(entry) for n, entry in batch["rounds"].items()},
        }
        for number, batch in old["batches"].items()
    }
    kept = {name: old[name] for name in ("ledger", "topics", "counts")}
    return {**kept, "batches": batches, "users": [], "pending": _pending(old["waiting"])}


def _micro_batch(old: State) -> State:
    labels = {name: old[name] for name in ("serials", "labels", "timestamps", "moments")}
    nobody = np.zeros(len(old["serials"]), np.int8)
    votes = {"users": nobody, "votes": old["labels"], "undone": nobody}
    # Only the mail model had a tuning, and that was its calibration, which it no longer has.
    is_mail = any(len(note["tuning"]) for note in old["notes"].values())
    scale = v1_models.MAIL_WEIGHT if is_mail else 1
    updates = {
        number: {**note, "weights": note["weights"] * scale, "tuning": np.zeros(0)}
        for number, note in old["notes"].items()
    }
    model = {"weights": old["weights"] * scale, "clocks": old["clocks"]}
    return {
        "classes": old["classes"],
        "first_serial": old["first_serial"],
        "served": old["served"],
        "labels": {**labels, **votes, "taught": nobody == 0},
        "models": {_MODEL: {**model, "updates": updates, "preferences": _NO_PREFERENCES}},
    }
