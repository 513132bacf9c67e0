"""What is published of a text or a mail, by the setting `keep`. Features and identity stay."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from stream_nb.config.settings import FeatureSettings
from stream_nb.engine.records.hashed_features import Hashed, fingerprint, to_field
from stream_nb.engine.records.mail_sender import sender_of
from stream_nb.engine.records.message import encode, mail_bytes
from stream_nb.engine.records.record import BadRecordError, Reason
from stream_nb.features.message import mime
from stream_nb.features.message.attachments import without_attachments
from stream_nb.features.message.identity import MAX_MESSAGE_BYTES, identity_of, joined, normal_form
from stream_nb.limits import SAFE_RECORD_BYTES

_MAIL = ("mail", "mail_base64")
_MEANINGFUL = ("id", "label", "forget", "user", "features", "wrote_to")
_STAND_INS = ("hashed_features", "mail_identity")
_ROOM_FOR_OTHER_FIELDS = 10_000


class Redactor:
    def __init__(self, keep: str, features: FeatureSettings) -> None:
        self._keep, self._features = keep, features.model_dump()

    def mail(self, raw: bytes) -> tuple[str, dict[str, Any]]:
        """A mail's identity, and the fields that stand for it in a record.

        They state the identity, which spares the learner the work.
        """
        header, body = normal_form(raw)
        fields = self._mail(raw, header, body)
        fields["mail_identity"] = name = fields.get("mail_identity") or identity_of(header, body)
        return name, fields

    def _mail(self, raw: bytes, header: bytes, body: bytes) -> dict[str, Any]:
        kept = without_attachments(header, body) if self._keep == "text" else body
        if kept == body and self._keep != "hashes":
            # Carriage returns slow down every reader, and the normal form has none.
            is_kept = len(raw) <= MAX_MESSAGE_BYTES and (self._keep == "all" or b"\r" not in raw)
            return {"mail": raw if is_kept else joined(header, body)}
        fields: dict[str, Any] = {"mail_identity": identity_of(header, body)}
        if self._keep == "hashes":
            return fields | {"hashed_features": self._hashed(raw)}
        fields["mail"] = joined(header, kept)
        # An attachment that is text, HTML or a message gives features, which must outlive it.
        if mime.read(fields["mail"]) != mime.read_normal_form(header, body):
            fields["hashed_features"] = self._hashed(raw)
            if len(encode(fields)) > SAFE_RECORD_BYTES - _ROOM_FOR_OTHER_FIELDS:
                del fields["mail"]
        return fields

    def record(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Any event or feedback. With hashes alone, fields that the service ignores go too.

        May raise BadRecordError.
        """
        text, mail, encoded = map(fields.get, ("text", *_MAIL))
        if sum(it is not None for it in (text, mail, encoded)) > 1:
            raise BadRecordError(Reason.BAD_FIELD, "give only one of text, mail and mail_base64")
        stated = {name: fields[name] for name in _STAND_INS if fields.get(name) is not None}
        if self._keep != "hashes":
            kept = {name: value for name, value in fields.items() if name not in _MAIL}
        else:
            kept = {name: fields[name] for name in _MEANINGFUL if name in fields}
            if "hashed_features" in stated:
                return kept | stated
            if isinstance(text, str):
                return kept | {"hashed_features": self._hashed(text)}
            if text is not None:
                raise BadRecordError(Reason.BAD_FIELD, "text must be a string")
        if mail is None and encoded is None:
            return kept
        raw = mail_bytes(mail, encoded)
        return kept | self._mail(raw, *normal_form(raw)) | stated

    def _hashed(self, document: str | bytes) -> dict[str, Any]:
        sender = sender_of(document) if isinstance(document, bytes) else None
        ids = self._extractors[type(document)].transform_one(document).ids
        return to_field(Hashed(ids, sender, fingerprint(self._features)))

    @cached_property
    def _extractors(self) -> dict[type, Any]:
        from stream_nb.features.mail import MailFeatures  # `send` starts without numba.
        from stream_nb.features.text import TextFeatures

        return {str: TextFeatures(**self._features), bytes: MailFeatures(**self._features)}
