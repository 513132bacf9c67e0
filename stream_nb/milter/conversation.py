"""One SMTP session as the mail server tells it, gathered into messages. Nothing here does I/O."""

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from stream_nb.engine.records.wrote_to import MAX_RECIPIENTS
from stream_nb.milter import packets
from stream_nb.serving.refusals import ErrorCode, RequestError
from stream_nb.spamd.rewriting import VERDICT_NAME

_MAX_REMOVAL_WORK = 5000 * 5000
"""Fields removed times fields in all. For each removal Postfix reads the header anew, and this much
takes it a few seconds."""
_MAX_NAME_BYTES = 998
_MACROS = (b"j", b"{auth_authen}", b"{rcpt_mailer}")


@dataclass
class Transaction:
    """One message with its envelope."""

    sender: str = ""
    login: str = ""
    """The name under which the sender has authenticated, if any."""
    recipients: list[tuple[str, str]] = field(default_factory=list)
    """Each address, with the mail server's name for the way in which it is delivered."""
    forged: list[tuple[bytes, int]] = field(default_factory=list)
    """The name and number of each field that could pass for our verdict."""
    is_automatic: bool = False
    content: io.BytesIO = field(default_factory=io.BytesIO)
    refusal: ErrorCode | None = None
    """Why the content is not kept."""

    def drop_content(self, refusal: ErrorCode) -> None:
        self.content, self.refusal = io.BytesIO(), refusal


class Conversation:
    def __init__(self) -> None:
        self.transaction: Transaction | None = None
        self.is_open = True
        """False once the mail server has said that it quits."""
        self._reader = packets.PacketReader()
        self._answered: set[bytes] = set()
        self._macros: dict[bytes, str] = {}
        self._helo = self._client = "unknown"
        self._forged: Counter[bytes] = Counter()
        self._fields, self._has_body = 0, False

    @property
    def is_idle(self) -> bool:
        return self.transaction is None and not self._reader

    def feed(self, data: bytes) -> Iterator[bytes | Transaction]:
        """Yield the replies that are due, and each message once it is whole."""
        for command, argument in self._reader.feed(data):
            if command == b"O":
                reply, self._answered = packets.negotiate(argument)
                yield reply
            elif command == b"E":
                yield self._add_body(argument)
                self.transaction = None
            else:
                self._take(command, argument)
                if command in self._answered:
                    yield packets.CONTINUE

    def _take(self, command: bytes, argument: bytes) -> None:
        match command:
            case b"L":
                name, _, value = argument.partition(b"\0")
                self._add_field(name, value[:-1])
            case b"B":
                self._add_body(argument)
            case b"D":
                words = argument[1:].split(b"\0")
                stated = dict(zip(words[::2], words[1::2], strict=False))
                self._macros |= {name: _text(stated[name]) for name in _MACROS if name in stated}
            case b"C":  # A host's name; a letter and two bytes for the port; its address.
                name, _, rest = argument.partition(b"\0")
                host = "unknown" if name.startswith(b"[") else _text(name)
                self._client = f"{host} [{_text(rest[3:])}]"
            case b"H":
                self._helo = _text(argument)
            case b"M":
                self._begin(_text(argument))
            case b"R" if len(recipients := self._current().recipients) < MAX_RECIPIENTS:
                recipients.append((_text(argument), self._macros.pop(b"{rcpt_mailer}", "")))
            case b"A" | b"K" | b"Q":
                self.transaction, self.is_open = None, command != b"Q"

    def _begin(self, sender: str) -> None:
        """Mail that is learned from a mailbox has two fields that a milter is not shown."""
        self.transaction = Transaction(sender, self._macros.pop(b"{auth_authen}", ""))
        self._forged, self._fields, self._has_body = Counter(), 0, False
        received = f"from {self._helo} ({self._client})\n\tby {self._macros.get(b'j', '')}"
        self.transaction.content.write(f"Return-Path: {sender}\nReceived: {received}\n".encode())

    def _current(self) -> Transaction:
        if self.transaction is None:
            raise RequestError(ErrorCode.MALFORMED, "a message comes before its MAIL command")
        return self.transaction

    def _add_field(self, name: bytes, value: bytes) -> None:
        message, lowered = self._current(), name.lower()
        self._fields += 1
        if VERDICT_NAME.fullmatch(lowered):
            work = (len(message.forged) + 1) * self._fields
            if work <= _MAX_REMOVAL_WORK and len(name) <= _MAX_NAME_BYTES:
                self._forged[lowered] += 1
                message.forged.append((lowered, self._forged[lowered]))
        elif lowered == b"auto-submitted":
            message.is_automatic = value.strip().lower() != b"no"
        if not message.refusal:
            message.content.write(b"%b: %b\n" % (name, value))

    def _add_body(self, piece: bytes) -> Transaction:
        message = self._current()
        if not message.refusal:
            message.content.writelines([piece] if self._has_body else [b"\n", piece])
        self._has_body = True
        return message


def _text(argument: bytes) -> str:
    """The first of a packet's strings, as one line of bounded length."""
    word = argument.partition(b"\0")[0][:_MAX_NAME_BYTES]
    return " ".join(word.decode(errors="replace").split())
