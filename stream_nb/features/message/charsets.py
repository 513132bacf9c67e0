"""Character sets and encoded words, recoded as UTF-8. Mail may name the wrong charset, or none."""

import binascii
import re
import unicodedata
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from encodings.aliases import aliases
from functools import cache, lru_cache
from itertools import groupby

import webencodings

from stream_nb.features.message.transfer_encodings import from_base64

# WHATWG reads these labels as a superset that Python's codec of the same name lacks.
_SUPERSETS = {
    "gbk": "gb18030",
    "gb2312": "gb18030",
    "euc_jp": "euc_jis_2004",
    "iso2022_jp": "iso2022_jp_ext",
}
_OTHER_FAMILIES = ("big5", "cp", "euc", "gb", "hz", "iso", "koi", "mac", "shift", "tis", "utf_")
_NOT_ASCII_BASED = ("iso2022", "hz", "utf_7", "utf_16", "utf_32")
_WESTERN, _UTF_8 = "cp1252", "utf_8"
_BYTE_ORDER_MARKS = {BOM_UTF8: _UTF_8, BOM_UTF16_LE: "utf_16_le", BOM_UTF16_BE: "utf_16_be"}
_MARKED = tuple(_BYTE_ORDER_MARKS)
_LONGEST_LABEL = 50
_SURELY_UTF_8 = 6
"""Text in another charset is valid UTF-8 by chance only if it has fewer continuation bytes."""

_IS_HIGH = bytes(byte > 127 for byte in range(256))
_HIGH_RUN = re.compile(rb"[\x80-\xff][\x80-\xff]{7,}")  # A first byte of its own is found fast.
_NOT_WESTERN_SYMBOL = bytes([*range(0xA1), *range(0xC0, 0x100)])
_META_CHARSET = re.compile(rb"""(?:charset|encoding)\s{0,9}=[\s"']{0,9}([\w.:-]{1,40})""")
_ENCODED_WORD = re.compile(rb"=\?([\w.:-]{1,40})(?:\*[\w-]{0,40})?\?([bBqQ])\?([^?\n]*+)\?=")
_ENCODED_WORDS = re.compile(rb"%b(?:\s*+%b)*+" % ((_ENCODED_WORD.pattern,) * 2))
_DECOMPOSED = re.compile(".[\u0300-\u036f\u1161-\u11c2\u3099\u309a]{1,3}")
# The same marks in UTF-8. Patterns that start with one fixed byte are searched for far faster.
_MARKS = tuple(map(re.compile, (b"\xcc", b"\xcd", b"\xe1[\x85-\x87]", b"\xe3\x82[\x99\x9a]")))


def encode(text: str) -> bytes:
    """Return a text as valid UTF-8, with its letters and their accents joined."""
    data = text.encode(errors="replace")
    if len(data) == len(text):
        return data
    if not any(mark.pattern[0] in data and mark.search(data) for mark in _MARKS):
        return data
    # A letter at a time: on a long run of accents, normalising takes quadratic time.
    text = _DECOMPOSED.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)
    return text.encode(errors="replace")


def to_utf8(data: bytes, charset: bytes) -> bytes:
    """Recode text that claims to be in `charset`. The result is always valid UTF-8."""
    codec = _codec(charset)
    if data.isascii() and not codec.startswith(_NOT_ASCII_BASED):
        return data
    if data.startswith(_MARKED) and not codec.startswith("utf_32"):
        mark = next(filter(data.startswith, _MARKED))
        data, codec = data[len(mark) :], _BYTE_ORDER_MARKS[mark]
    if not codec.startswith(_NOT_ASCII_BASED):
        with suppress(UnicodeError):
            text = data.decode()
            if len(data) - len(text) >= _SURELY_UTF_8 or not _may_be_in(data, codec):
                return encode(text)
        if codec in ("", _UTF_8):
            codec = _guess(data)
        elif codec == _WESTERN and _cannot_be_western(data):
            codec = "gb18030"
    try:
        text = data.decode(codec, "replace")
        return text.encode() if codec == _WESTERN else encode(text)
    except (LookupError, RuntimeError):  # Not built into this Python, or a fault in the codec.
        return data.decode("latin-1").encode()


def html_charset(html: bytes, declared: bytes) -> bytes:
    """The declared charset if that is usable, or else the one that the document names."""
    if _codec(declared) or not (found := _META_CHARSET.search(html[:2000].lower())):
        return declared
    # A document whose name for its charset can be read as ASCII is not in UTF-16.
    return b"" if _codec(found[1]).startswith("utf_") else found[1]


def _codec(charset: bytes) -> str:
    """Python's codec for a label, or nothing if the label is unknown."""
    return _cached_codec(charset[:_LONGEST_LABEL])


@lru_cache(maxsize=256)
def _cached_codec(charset: bytes) -> str:
    label = _loose(charset.decode("latin-1"))
    whatwg, others = _labels()
    if label in whatwg and (encoding := webencodings.lookup(whatwg[label])):
        codec: str = encoding.codec_info.name.replace("-", "_")
    else:
        codec = others.get(label, "")
    return _SUPERSETS.get(codec, codec)


@cache
def _labels() -> tuple[dict[str, str], dict[str, str]]:
    """WHATWG's encodings, and then Python's other character sets, by their loose labels.

    `codecs` is not asked, since it remembers every name, and knows codecs that are no charsets.
    """
    whatwg = {
        _loose(label): name
        for label, name in webencodings.LABELS.items()
        if name not in ("replacement", "x-user-defined")  # Browsers refuse what mail clients read.
    }
    names = {codec: codec for codec in aliases.values()} | aliases | {"csunicode11utf7": "utf_7"}
    return whatwg, {
        _loose(name): codec for name, codec in names.items() if codec.startswith(_OTHER_FAMILIES)
    }


def _loose(label: str) -> str:
    return "".join(filter(str.isalnum, label.lower())).removeprefix("x")


def _may_be_in(data: bytes, codec: str) -> bool:
    """Whether a label is to be believed of valid UTF-8. Software claims a Western one for any."""
    if codec in ("", _WESTERN, _UTF_8):
        return False
    with suppress(UnicodeError, LookupError):
        return bool(data.decode(codec))
    return False


def _cannot_be_western(data: bytes) -> bool:
    """Whether most high bytes lie in long runs of varied letters and symbols, as in Chinese."""
    if b"\1\1" not in data[::4].translate(_IS_HIGH):  # A run of eight would show in this sample.
        return False
    runs = b"".join(_HIGH_RUN.findall(data))
    symbols = len(runs.translate(None, _NOT_WESTERN_SYMBOL))
    is_varied = len(set(runs)) >= 8 and len(runs) <= 8 * symbols < 7 * len(runs)
    return is_varied and 2 * len(runs) > data.translate(_IS_HIGH).count(1)


def _guess(data: bytes) -> str:
    """Tell damaged UTF-8, Chinese and Western text apart, by how their high bytes fall."""
    high = data.translate(_IS_HIGH)
    if high.find(b"\1\1", high.find(1), high.rfind(1) + 1) < 0:
        return _WESTERN
    count = high.count(1)
    if 4 * (len(data) - len(data.decode(errors="ignore").encode())) < count:
        return "utf-8"
    is_paired = b"\1\1\1\1" in high and 3 * high.count(b"\1\1") > count
    return "gb18030" if is_paired and 4 * data.count(b"\xa0") < count else "cp1252"


def decode_header(header: bytes, charset: bytes) -> bytes:
    """Recode a header, with its RFC 2047 encoded words. Bare 8-bit text is in `charset`."""
    if not header.isascii():
        try:
            header = encode(header.decode())  # RFC 6532 allows UTF-8 here, whatever the body is in.
        except UnicodeError:
            header = to_utf8(header, b"" if _codec(charset).startswith("utf_") else charset)
    # One byte is found far faster than two, so the question marks narrow the search.
    first = header.find(b"?", 1)
    if first < 0 or (start := header.find(b"=?", first - 1, header.rfind(b"?") + 1)) < 0:
        return header
    return header[:start] + _ENCODED_WORDS.sub(_decode_words, header[start:])


def _decode_words(words: re.Match[bytes]) -> bytes:
    """Neighbouring words in one charset are decoded together, as they may share a character."""
    texts = []
    for charset, group in groupby(_ENCODED_WORD.findall(words[0]), lambda word: word[0].lower()):
        data = b"".join(
            binascii.a2b_qp(text, header=True) if encoding in b"qQ" else from_base64(text)
            for _, encoding, text in group
        )
        texts.append(to_utf8(data, charset))
    return b"".join(texts).replace(b"\n", b" ")
