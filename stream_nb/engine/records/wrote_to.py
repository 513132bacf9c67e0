"""The record that says whom a user has written to, which makes them that user's wanted senders."""

import re
from collections.abc import Iterable
from typing import Any

from stream_nb.engine.records.mail_sender import address_hash, users_key
from stream_nb.engine.records.record import BadRecordError, Reason

MAX_RECIPIENTS = 1000
_KEY = re.compile("[0-7][0-9a-f]{15}")


def wrote_to(user: str, recipients: Iterable[str], sender: str = "") -> dict[str, Any] | None:
    """The record for a mail that a user has sent. It holds no recipient's address.

    `user` is the name that the user's incoming mail is judged under. The user's own address, which
    spam often forges, is left out, and there is no record if no other remains.

    >>> record = wrote_to("ann", ["<Bob@b.test>", "ann@a.test"], sender="ann@a.test")
    >>> record == wrote_to("ann", ["bob@b.test"]), len(record["wrote_to"])
    (True, 1)
    """
    own = {_key(user, user), _key(user, sender)}
    keys = dict.fromkeys(_key(user, address) for address in recipients if "@" in address)
    others = [key for key in keys if key not in own][:MAX_RECIPIENTS]
    return {"user": user, "wrote_to": others} if others else None


def stated_keys(user: str | None, recipients: object) -> str:
    """Check a record's recipients, and return their keys with blanks between."""
    if user is None:
        raise BadRecordError(Reason.BAD_FIELD, "wrote_to needs the user who wrote")
    if not (
        type(recipients) is list
        and len(recipients) <= MAX_RECIPIENTS
        and all(type(it) is str and ("@" in it or _KEY.fullmatch(it)) for it in recipients)
    ):
        raise BadRecordError(
            Reason.BAD_FIELD, f"wrote_to must be a list of up to {MAX_RECIPIENTS:,} mail addresses"
        )
    keys, own = (_key(user, it) if "@" in it else it for it in recipients), _key(user, user)
    return " ".join(key for key in keys if key != own)


def _key(user: str, address: str) -> str:
    return f"{users_key(user, address_hash(address.encode(errors='replace'))):016x}"
