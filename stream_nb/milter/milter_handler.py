"""What is done with a whole message. Nothing but a score above `reject_score` holds one back."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

from stream_nb.engine.records.wrote_to import wrote_to
from stream_nb.milter import packets
from stream_nb.milter.conversation import Transaction
from stream_nb.milter.logins import login_of
from stream_nb.serving.gateway import Gateway
from stream_nb.serving.refusals import ErrorCode
from stream_nb.spamd.mail_filter import MailFilter
from stream_nb.spamd.rating import NOT_JUDGED, Rating
from stream_nb.spamd.replies import Reply
from stream_nb.spamd.rewriting import fields_of

log = logging.getLogger(__name__)


class MilterCall(NamedTuple):
    message: Transaction
    answer: Callable[[Reply], None]


class MilterHandler:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._filter = gateway, MailFilter(gateway)
        self._settings = gateway.settings.milter

    def __call__(self, calls: Sequence[MilterCall]) -> None:
        messages = [call.message for call in calls]
        try:
            replies = self._replies(messages)
        except Exception:
            log.exception("Letting %d messages through unjudged", len(calls))
            replies = [_accepted(ErrorCode.UNAVAILABLE, it, NOT_JUDGED) for it in messages]
        for call, reply in zip(calls, replies, strict=True):
            call.answer(reply)

    def _replies(self, messages: Sequence[Transaction]) -> list[Reply]:
        incoming = [it for it in messages if not it.login and not it.refusal]
        mails, users = [it.content.getvalue() for it in incoming], list(map(self._user, incoming))
        ratings = iter(self._filter.check(mails, users) if incoming else ())
        replies = []
        for message in messages:
            if message.login:
                replies.append(self._outgoing(message))
            elif message.refusal:
                replies.append(_accepted(message.refusal, message, NOT_JUDGED))
            else:
                replies.append(self._rated(message, next(ratings)))
        return replies

    def _user(self, message: Transaction) -> str | None:
        """One verdict serves all recipients, so it is personal only if they are one user."""
        users = {login_of(*recipient, self._settings) for recipient in message.recipients}
        return users.pop() if len(users) == 1 else None

    def _rated(self, message: Transaction, rating: Rating) -> Reply:
        limit = self._settings.reject_score
        if limit is not None and rating.score > limit:
            return Reply(
                "rejected", packets.reject(f"550 5.7.1 Rejected as spam,{rating.id_suffix}")
            )
        return _accepted(rating.outcome, message, rating)

    def _outgoing(self, message: Transaction) -> Reply:
        """A user's own mail is neither judged nor kept. An automatic reply may go to a spammer."""
        recipients = [address for address, _ in message.recipients]
        record = wrote_to(message.login.lower(), recipients, message.sender)
        if record and not message.is_automatic and message.sender != "<>":
            self._gateway.publish(record)
        return _accepted("outgoing", message, None)


def _accepted(outcome: str, message: Transaction, rating: Rating | None) -> Reply:
    """Fields go from the last to the first, so that no change renumbers those that remain."""
    removals = [packets.remove_field(*field) for field in reversed(message.forged)]
    ours = [packets.insert_field(*field) for field in reversed(fields_of(rating) if rating else ())]
    return Reply(str(outcome), b"".join([*removals, *ours, packets.ACCEPT]))
