"""The options for reading a source."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from stream_nb.errors import UserError

UTF8 = "utf-8-sig"


class Format(StrEnum):
    """The kinds of file."""

    JSONL = "jsonl"
    CSV = "csv"
    ARFF = "arff"
    MBOX = "mbox"
    EML = "eml"
    INDEX = "index"
    TEXT = "text"


class Folders(StrEnum):
    """What the sub-folders of a source can be."""

    CLASSES = "classes"
    MAILBOX = "mailbox"
    USERS = "users"


@dataclass(frozen=True, slots=True)
class Options:
    """How to read sources. None means "tell it from the content".

    A column is given by its name, in any case, or by its position from 1.
    """

    label_column: str | None = None
    id_column: str | None = None
    time_column: str | None = None
    """Becomes each event's `time`: the number as it stands, or an ISO 8601 date in seconds."""
    text_columns: tuple[str, ...] = ()
    category_columns: tuple[str, ...] = ()
    drop_columns: tuple[str, ...] = ()
    text_with_fields: bool = False
    """Keep a table's other columns beside its text, even if none is named as a category."""
    need_labels: bool = True
    """Refuse a table that has no label column. Turn it off where the file's labels are not used."""
    file_ids: bool = True
    """Name the messages of class folders after their files, so that each file of a
    corpus is an event. Otherwise a message's id is its identity, as in every other source."""
    separator: str | None = None
    header: bool | None = None
    decimal_comma: bool | None = None
    encoding: str = UTF8
    format: Format | None = None
    folders: Folders | None = None
    junk_folders: tuple[str, ...] = ()
    """Further names of Junk folders."""
    skip_folders: tuple[str, ...] = ()
    label: str | int | bool | None = None
    """The label that the caller will give every record. It decides whether Junk is taken."""
    user: str | None = None
    """The user that the caller will give every record. A folder of users is then refused."""
    mapping: Callable[[bytes, dict[str, Any]], dict[str, Any]] | None = None
    """Gives our own fields for a line of JSON Lines and the object that it holds."""

    def __post_init__(self) -> None:
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise UserError(f"{self.separator!r} cannot separate columns. Name one character.")
        try:
            b"a".decode(self.encoding, "ignore")
        except (LookupError, ValueError):
            raise UserError(
                f"There is no encoding {self.encoding!r}. Try utf-8, utf-16, cp1252 or gb18030."
            ) from None
