"""`model promote` and `model undo`, given while the campaign's faults strike."""

import itertools
import math
import time
from contextlib import suppress

from stream_nb.engine.feedback.reporters import undoing
from stream_nb.runtime.commands.learner_requests import promote, send_undoing
from stream_nb.runtime.commands.live_model import describe, read_live
from stream_nb.transport.failures import TransportError
from tests.support.deployment import until
from tests.support.streams import settings_with

CHALLENGERS = {"rival": {"kind": "multinomial", "params": {"alpha": 1e9}}}
"""So much smoothing leaves only the prior, by which the checker knows this model's predictions."""


class Commands:
    """Calls what the commands call, which spares a process for each."""

    def __init__(self, deployment, patience):
        self._settings, self._patience = settings_with(**deployment.settings), patience
        self._next_models = itertools.cycle(["rival", "main"])
        self.terms = [["main", 0, math.inf]]
        """Each model in turn, with the times between which it alone can have served."""
        self.undone = {}
        """How many labels of each user were taken back."""

    def _insist(self, command):
        """Try again while the broker is away."""

        def attempt():
            with suppress(TransportError):
                return command()

        return until(attempt, self._patience, 0.3)

    def promote(self, scorers):
        """`scorers()` gives those that are running."""
        name, self.terms[-1][2] = next(self._next_models), time.time()
        self._insist(lambda: promote(self._settings, name, self._patience))
        until(lambda: all(_served_by(it) == name for it in scorers()), self._patience, 0.1)
        self.terms.append([name, time.time(), math.inf])

    def undoing(self, user, count):
        """Wait until all of a user's labels are learned. Return the call that takes them back."""

        def found():
            messages = undoing(read_live(self._settings)[0].ledger, user, None)
            return len(messages) == count and messages

        messages, self.undone[user] = self._insist(found), count
        return lambda: self._insist(lambda: send_undoing(self._settings, messages) or True)

    def inspect(self):
        return {name: describe(self._settings, name) for name in self._settings.model_names}


def _served_by(process):
    line = process.logged("Serving the model")
    return line["message"].split()[-1] if line else "main"
