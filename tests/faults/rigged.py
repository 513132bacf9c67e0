"""`stream-nb`, with traps that aim a signal at a moment, and with faults built in on request.

A trap is set by writing `<moment> <signal>` to the file `<process id>.trap`.
"""

import os
import random
import threading
from pathlib import Path

from stream_nb.cli.app import main
from stream_nb.engine.challengers.model_set import ModelSet
from stream_nb.engine.decisions.predictions import Predictions
from stream_nb.engine.engine import Engine
from stream_nb.engine.feedback.ledger import Ledger
from stream_nb.runtime.outputs import Outputs
from stream_nb.runtime.replication.replica import Replica
from stream_nb.runtime.replication.snapshots import SnapshotWriter

TRAP = Path(f"{os.getpid()}.trap")


def armed(moment):
    words = TRAP.read_text().split() if TRAP.exists() else []
    return int(words[1]) if words[:1] == [moment] else None


def trap(owner, method, moment, seconds, when=lambda *arguments: True):
    """The signal comes at a random time within so many seconds of the method's start."""
    original = getattr(owner, method)

    def sprung(*arguments, **keywords):
        if when(*arguments) and (number := armed(moment)):
            TRAP.unlink()
            threading.Timer(random.uniform(0, seconds), os.kill, [os.getpid(), number]).start()
        return original(*arguments, **keywords)

    setattr(owner, method, sprung)


def sabotage():
    step, apply, encoded = Engine.step, Engine.apply, Predictions.encoded

    def step_past_some_feedback(engine, batch, *times):
        kept = [r for r in batch if not (r.topic.endswith("labels") and r.offset % 50 == 7)]
        return step(engine, kept, *times)

    def apply_and_miscount(engine, change):
        apply(engine, change)
        engine.counts["labeled"] += 1

    def lose_one_and_double_another(predictions):
        return [found[1:] + found[-1:] for found in encoded(predictions)]

    Engine.step, Engine.apply = step_past_some_feedback, apply_and_miscount
    Predictions.encoded = lose_one_and_double_another


if __name__ == "__main__":
    commit_seconds = 0.003 if os.environ.get("STREAM_NB_DATA_DIR") else 0.03
    trap(Outputs, "commit", "commit", commit_seconds)
    trap(ModelSet, "promote", "promotion", commit_seconds)
    trap(Ledger, "record", "undo", commit_seconds, lambda _, changes: changes.undone.any())
    trap(SnapshotWriter, "_advance", "snapshot", 0.03)
    trap(Replica, "take", "restore", 0.01)
    is_due = Replica.needs_snapshot.fget
    Replica.needs_snapshot = property(lambda replica: is_due(replica) or bool(armed("snapshot")))
    if os.environ.get("SABOTAGE"):
        sabotage()
    main()
