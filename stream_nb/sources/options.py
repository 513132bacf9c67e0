"""What a user can say about a source that its content does not."""

from dataclasses import dataclass
from enum import StrEnum


class Format(StrEnum):
    """The kinds of file."""

    JSONL = "jsonl"
    CSV = "csv"
    ARFF = "arff"
    MBOX = "mbox"
    EML = "eml"
    INDEX = "index"
    TEXT = "text"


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
    need_labels: bool = True
    """Refuse a table that has no label column. Turn it off where the file's labels are not used."""
    header: bool | None = None
    decimal_comma: bool | None = None
    encoding: str = "utf-8-sig"
    format: Format | None = None
