"""Who a mail says it is from, as hashes that can be stored without naming anyone."""

import re
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

_HEADER_BYTES = 64_000
_HEADER_END = re.compile(rb"\n\r?\n")
_FIELD = re.compile(rb"\n(?i:(from|to|list-id|message-id))[ \t]?:(.*+(?:\n[ \t].*+)*+)")
_FAILED_DMARC = b"dmarc=fail"
"""Whoever wrote this in the header, it can only take an advantage away."""
_ADDRESS_SEED = 3


class MailSender(NamedTuple):
    """Each is 0 if the mail does not say."""

    author: int = 0
    """The From address, within its mailing list if it has one."""
    origin: int = 0
    """The list; or else the address together with the domain that made the Message-ID."""
    mailing_list: int = 0
    correspondent: int = 0
    """The From address, unless the mail came by a list or shows a sign of forgery."""


def sender_of(mail: bytes) -> MailSender:
    r"""
    >>> ann, forged = (
    ...     sender_of(b"From: %b\nMessage-ID: <1@%b>\n\n" % fields)
    ...     for fields in [(b"Ann <ann@a.test>", b"mx.a.test"), (b"ANN@a.test", b"b.test")]
    ... )
    >>> ann.author == forged.author, ann.origin == forged.origin
    (True, False)
    """
    end = _HEADER_END.search(mail, 0, _HEADER_BYTES)
    header = b"\n" + mail[: end.start() if end else _HEADER_BYTES]
    fields = {name.lower(): _bare(value) for name, value in reversed(_FIELD.findall(header))}
    address, mailing_list = fields.get(b"from", b""), fields.get(b"list-id", b"")
    domain = b".".join(fields.get(b"message-id", b"").rpartition(b"@")[2].split(b".")[-2:])
    origin = mailing_list or (address and address + b" " + domain)
    named = address and address + b" " + mailing_list, origin, mailing_list
    is_doubtful = mailing_list or address == fields.get(b"to") or _FAILED_DMARC in header
    hashes = [xxh3_64_intdigest(it, seed) if it else 0 for seed, it in enumerate(named)]
    return MailSender._make([*hashes, 0 if is_doubtful else address_hash(address)])


def address_hash(address: bytes) -> int:
    return xxh3_64_intdigest(bare, _ADDRESS_SEED) if (bare := _bare(address)) else 0


def users_key(user: str, sender: int) -> int:
    """The hash under which one user's view of a sender is kept, or 0 for no sender."""
    return sender and xxh3_64_intdigest(user.encode(), sender) >> 1


def _bare(value: bytes) -> bytes:
    """What stands in the last angle brackets, or else before any comment."""
    _, bracket, rest = value.rpartition(b"<")
    return rest.partition(b">" if bracket else b"(")[0].strip().lower()
