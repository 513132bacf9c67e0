"""The service's own loops on a thread of the test, which spares the start of a process."""

import threading
from concurrent.futures import Future

from stream_nb.runtime.learner import learn
from stream_nb.runtime.scorer import score
from stream_nb.runtime.shared_state import SharedState
from stream_nb.runtime.single_machine import sole_learner
from stream_nb.runtime.supervisor import supervise
from tests.support.deployment import until
from tests.support.streams import settings_with


class Threaded:
    def __init__(self, deployment, role="all", **overrides):
        small = {"feedback__ledger_entries": 10_000}
        self.settings = settings_with(**small | deployment.settings | overrides)
        self.status, self.outcome, self._role = SharedState(deployment.name), Future(), role
        threading.Thread(target=self._run, daemon=True).start()

    def _work(self, cluster):
        if self._role == "scorer":
            return score(cluster, self.settings, self.status)
        return learn(cluster, self.settings, self.status, self._role == "all")

    def _run(self):
        try:
            with sole_learner(self.settings):
                supervise(self.settings, self.status, self._work)
            self.outcome.set_result(None)
        except Exception as error:
            self.outcome.set_exception(error)

    def wait_for(self, condition):
        until(lambda: self.outcome.result() if self.outcome.done() else condition())
        return self

    def becomes(self, role):
        return self.wait_for(lambda: self.status.role == role)

    @property
    def examples(self):
        with self.status.lock:
            model = self.status.engine and self.status.engine.predictor.classifier.model
            return model and dict(zip(model.classes, model.examples.tolist(), strict=True))

    def has_learned(self, **examples):
        return self.wait_for(lambda: self.examples == examples)

    def has_read(self, records):
        def count():
            with self.status.lock:
                counts = self.status.engine.counts if self.status.engine else {}
                return sum(counts.get(kind, 0) for kind in ("labeled", "unlabeled", "feedback"))

        return self.wait_for(lambda: count() == records)

    def refusal(self):
        return str(self.outcome.exception(60))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.status.stop.set()
        self.outcome.exception(60)
