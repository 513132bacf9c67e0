"""Labels as people type them."""

import re
import unicodedata
from functools import lru_cache

_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:[.,]0+)?")
_WORDS: dict[str, str | bool] = {"true": True, "false": False, "spam": "spam", "ham": "ham"}


@lru_cache(maxsize=256)
def parse_label(text: str) -> str | int | bool:
    """The label that a table cell, a folder's name or a command-line argument stands for.

    It depends on the text alone, so a class is the same in every file and format.

    >>> [parse_label(text) for text in ("1", "-1.0", "TRUE", " Spam", "UP", "007")]
    [1, -1, True, 'spam', 'UP', '007']
    """
    text = unicodedata.normalize("NFC", text.strip())
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    return _WORDS.get(text.lower(), text)
