"""What `explain` is asked about: an id, or a message itself."""

from typing import Any, NamedTuple

from stream_nb.engine.records.input_formats import json_fields
from stream_nb.engine.records.message import MAX_RECORD_BYTES, Message, parse
from stream_nb.engine.records.record import BadRecordError, Record, key_of
from stream_nb.errors import UserError
from stream_nb.features.message.identity import identity
from stream_nb.sources.mail.mbox import is_mbox, is_message


class Question(NamedTuple):
    id: str
    hashes: list[int]
    """An event is meant if its key or its digest is among them."""
    message: Message | None = None
    user: str | None = None


def about_id(name: str, user: str | None) -> Question:
    """The id may have been copied from a verdict's field together with its `id=`."""
    return Question(name, [key_of(name), key_of(name.removeprefix("id="))], None, user)


def about_message(raw: bytes, user: str | None) -> Question:
    """A message is a mail, one event in JSON, or else a text."""
    if not raw.strip():
        raise UserError("stdin is empty: pass a message, as in `stream-nb explain - < message.eml`")
    if len(raw) > MAX_RECORD_BYTES:
        raise UserError(f"stdin has over {MAX_RECORD_BYTES:,} bytes: pass one message")
    record = Record("", 0, 0, 0, None)
    try:
        fields: dict[str, Any] = {"id": identity(raw)}
        if raw.lstrip().startswith(b"{"):
            fields |= json_fields(record, raw)
        elif is_mbox(raw) or is_message(raw):
            fields["mail"] = raw
        else:
            fields["text"] = raw.decode(errors="replace").rstrip("\r\n")
        message = parse(record._replace(value=fields))
    except BadRecordError as error:
        raise UserError(f"stdin is no event ({error.args[1]}): pass one message") from None
    hashes = [it for it in (message.key, message.digest) if it]
    return Question(str(message.id), hashes, message, user or message.user)
