"""What each request means: a verdict from the replica, or feedback for the learner."""

import logging
from collections.abc import Callable, Sequence
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from stream_nb.engine.records.message import Label
from stream_nb.errors import UserError
from stream_nb.features.message.identity import abridge, identity
from stream_nb.features.message.mime import forwarded
from stream_nb.serving.gateway import Gateway
from stream_nb.serving.refusals import ErrorCode, RequestError
from stream_nb.spamd import replies
from stream_nb.spamd.mail_filter import MailFilter
from stream_nb.spamd.requests import Command, Request

log = logging.getLogger(__name__)

_NOT_TAKEN = replies.refusal(ErrorCode.UNAVAILABLE, "the feedback cannot be stored: try again")
_FAILED = replies.refusal(ErrorCode.UNAVAILABLE, "an internal error: see spamd's log")


class Call(NamedTuple):
    """A complete request, with the means to answer it."""

    request: Request
    peer: str
    """The client's address."""
    answer: Callable[[replies.Reply], None]
    """Only the first answer is sent."""

    @property
    def user(self) -> str | None:
        return self.request.headers.get("user") or None


class RequestHandler:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._filter = gateway, MailFilter(gateway)
        self._tell_from = networks_of(gateway.settings.spamd.tell_from)

    def __call__(self, calls: Sequence[Call]) -> None:
        try:
            self._answer(calls)
        except Exception:  # One message must not stop the filtering of all others.
            log.exception("Cannot answer")
            for call in calls:
                call.answer(_FAILED)

    def _answer(self, calls: Sequence[Call]) -> None:
        asking = []
        for call in calls:
            match call.request.command:
                case Command.PING:
                    call.answer(replies.PONG)
                case Command.SKIP:
                    call.answer(replies.SILENCE)
                case Command.TELL:
                    try:
                        self._tell(call)
                    except RequestError as error:
                        call.answer(replies.refusal(*error.args))
                case _:
                    asking.append(call)
        if asking:
            mails, users = [it.request.mail for it in asking], [it.user for it in asking]
            for call, rating in zip(asking, self._filter.check(mails, users), strict=True):
                call.answer(replies.verdict(call.request, rating))

    def _tell(self, call: Call) -> None:
        if not self._may_tell(call.peer):
            raise RequestError(
                ErrorCode.FORBIDDEN, "TELL is not allowed from here: see spamd.tell_from"
            )
        headers, mail = call.request.headers, abridge(call.request.mail)
        sets, removes = ("local" in headers.get(name, "") for name in ("set", "remove"))
        if not sets and not removes:  # There is no remote database to report to.
            call.answer(replies.acknowledgement("ok"))
            return
        if (sets and removes) or not mail.strip():
            raise RequestError(
                ErrorCode.MALFORMED, "TELL takes a message, and either Set or Remove"
            )
        mails = {identity(reported): reported for reported in forwarded(mail) or [mail]}
        if sets:
            label = self._label(headers)
            said = [{"id": name, "mail": it, "label": label} for name, it in mails.items()]
        else:
            said = [{"id": name, "forget": True} for name in self._known([identity(mail), *mails])]
        done = replies.acknowledgement("learned" if sets else "forgotten", *_confirmations(headers))
        answer = call.answer  # The call itself would keep the whole message in the outbox.
        self._gateway.report(
            [{**fields, "user": call.user} for fields in said],
            lambda is_safe: answer(done if is_safe else _NOT_TAKEN),
        )

    def _known(self, names: Sequence[str]) -> list[str]:
        if known := list(filter(self._gateway.knows, dict.fromkeys(names))):
            return known
        raise RequestError(ErrorCode.UNKNOWN, "the message is not known, so nothing is forgotten")

    def _label(self, headers: dict[str, str]) -> Label:
        labels = self._filter.labels()
        if headers.get("message-class") not in labels:
            raise RequestError(ErrorCode.MALFORMED, "Message-class must be spam or ham")
        return labels[headers["message-class"]]

    def _may_tell(self, peer: str) -> bool:
        address = ip_address(peer)
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        return any(address in network for network in self._tell_from)


def networks_of(names: list[str]) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(name, strict=False) for name in names if name]
    except ValueError as error:
        raise UserError(f"spamd.tell_from: {error}; write it like 10.0.0.0/8") from None


def _confirmations(headers: dict[str, str]) -> list[str]:
    """`spamc -C` names a remote database too, and reports failure unless that is confirmed.

    The model that all users share stands for both databases.
    """
    confirmations = []
    for action in ("Set", "Remove"):
        if named := [it for it in ("local", "remote") if it in headers.get(action.lower(), "")]:
            confirmations.append(f"Did{action}: {','.join(named)}")
    return confirmations
