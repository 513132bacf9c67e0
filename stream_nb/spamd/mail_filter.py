"""Mail judged in SpamAssassin's terms, and published. The milter uses it as spamd does."""

import logging
from collections.abc import Sequence

from stream_nb.engine.decisions.policy import Decider, Policy
from stream_nb.engine.records.message import Label, Verdict
from stream_nb.serving.gateway import Gateway
from stream_nb.spamd.rating import NO_VERDICT, NOT_JUDGED, Rating, Scale

log = logging.getLogger(__name__)


class MailFilter:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._policy = gateway, Policy.of(gateway.settings)
        self._decider = Decider(self._policy, self._policy.classes)
        self._scale = Scale(self._decider, self._policy.loss)

    def check(self, mails: Sequence[bytes], users: Sequence[str | None]) -> list[Rating]:
        """Rate each mail for its user, and publish it with the verdict."""
        redacted = list(map(self._gateway.redactor.mail, mails))
        # A mail without its attachments has the same features, unless hashes come with it.
        mails = [
            mail if "hashed_features" in fields else fields["mail"]
            for mail, (_, fields) in zip(mails, redacted, strict=True)
        ]
        try:
            judged = self._judge(mails, users)
        except Exception:
            log.exception("Letting %d messages through unjudged", len(mails))
            judged = [(NO_VERDICT, NOT_JUDGED)] * len(mails)
        ratings = []
        for (name, fields), user, (verdict, rating) in zip(redacted, users, judged, strict=True):
            self._gateway.publish_redacted({"id": name, **fields, "user": user}, verdict)
            ratings.append(rating._replace(id=name))
        return ratings

    def labels(self) -> dict[str, Label]:
        """The model's classes for "ham" and "spam"."""
        with self._gateway.engine() as engine:
            return (self._scale_for(engine.predictor.decider) if engine else self._scale).labels

    def _judge(
        self, mails: Sequence[bytes], users: Sequence[str | None]
    ) -> list[tuple[Verdict, Rating]]:
        predictions = self._gateway.predict(mails, users)
        if predictions is None:
            return [(NO_VERDICT, NOT_JUDGED)] * len(mails)
        scale = self._scale_for(predictions.decider)
        verdicts, reasons = predictions.verdicts(), predictions.reasons or [[]] * len(mails)
        return list(zip(verdicts, map(scale.rate, verdicts, reasons), strict=True))

    def _scale_for(self, decider: Decider) -> Scale:
        """The scale for the model's classes or, until it has any, for those of the settings."""
        if decider is not self._decider and decider.classes:
            self._decider, self._scale = decider, Scale(decider, self._policy.loss)
        return self._scale
