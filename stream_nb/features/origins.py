"""Where each feature of a row comes from, in words that people can read."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from stream_nb.examples import Ints
from stream_nb.features import sections
from stream_nb.features.section_features import FIELD_SALT, MARKUP_SALT, Parameters
from stream_nb.features.tokeniser import trace
from stream_nb.features.words.characters import CODE, KIND_SHIFT, PUNCTUATION, to_text
from stream_nb.features.words.tokens import FIELD, GRAM, HIDDEN_TEXT, HOST, LENGTH, LOOKALIKES, WORD

_SECTION = re.compile(b"[%b-%b][^%b-%b]*" % ((sections.HEADER, sections.END) * 2))
_LINK = re.compile(r"(?:https?:|www\.)[^\s\"'<>]+")
_DISGUISES = {HIDDEN_TEXT: "hidden text", LOOKALIKES: "look-alike letters"}
_SENDER_FIELDS = ("from", "sender", "reply-to", "return-path", "list-id")
_LONGEST_NAME = 80


class Origin(NamedTuple):
    """One occurrence of a feature, and the span of its section's glyphs or hosts that gave it."""

    feature: int
    form: int
    salt: int
    start: int
    end: int


class Piece(NamedTuple):
    """Something in a message that a reader can point at."""

    kind: str
    """word, link, sender, field, disguise or form."""
    name: str


_MARKUP, _PUNCTUATION = Piece("form", "HTML markup"), Piece("form", "punctuation")


def name_features(row: bytes, parameters: Parameters) -> dict[int, str]:
    """Give each feature of one row a readable name, by its id."""
    names: dict[int, str] = {}
    _, _, seed = parameters
    prefixes = {seed + MARKUP_SALT: "html:", seed + FIELD_SALT: "header:"}
    for origins, glyphs, hosts in _sections(row, parameters):
        for origin in origins:
            if origin.feature not in names or origin.form == FIELD:
                text = _text(hosts if origin.form == HOST else glyphs, origin.start, origin.end)
                names[origin.feature] = _name(origin, text, prefixes)
    return names


def _name(origin: Origin, text: str, prefixes: dict[int, str]) -> str:
    _, form, salt, start, end = origin
    if form in _DISGUISES:
        return f"disguise:{_DISGUISES[form]}"
    if form == LENGTH:
        return f"length:{math.ceil(2 ** (int(2 * math.log2(end - start)) / 2))}+"
    if form == FIELD:
        return prefixes.setdefault(salt, f"{text.lower()}:")
    if form == HOST:
        return f"url:{text.lower()}"
    return prefixes.get(salt, "") + (f"[{text}]" if form == GRAM else text.lower())


def pieces_by_feature(row: bytes, parameters: Parameters) -> dict[int, list[Piece]]:
    """The pieces that each feature of one row touches, each as often as it does."""
    found: dict[int, list[Piece]] = defaultdict(list)
    for origins, glyphs, hosts in _sections(row, parameters):
        # A host's last two labels follow it as a feature of their own, and end where it does.
        starts = {it.end: it.start for it in reversed(origins) if it.form == HOST}
        links = {end: Piece("link", _text(hosts, start, end)) for end, start in starts.items()}
        owners = _owners(origins, glyphs, parameters[2], {*links.values()})
        for feature, form, _, start, end in origins:
            if form == HOST:
                pieces = [links[end]]
            elif form in _DISGUISES:
                pieces = [Piece("disguise", _DISGUISES[form])]
            elif form == LENGTH:
                pieces = [Piece("form", "length")]
            else:
                pieces = [*dict.fromkeys(filter(None, map(owners.get, range(start, end))))]
            found[feature] += pieces or [_PUNCTUATION]
    return found


def _owners(origins: list[Origin], glyphs: Ints, seed: int, links: set[Piece]) -> dict[int, Piece]:
    """The piece that each glyph belongs to. Blanks and punctuation in a text belong to none."""
    owners = _field_owners(origins, glyphs)
    for salt in (seed, seed + MARKUP_SALT):
        words = [it for it in origins if it.form == WORD and it.salt == salt]
        for _, _, _, start, end in words:
            if glyphs[start] >> KIND_SHIFT != PUNCTUATION:
                word = Piece("word", _text(glyphs, start, end).lower())
                owners.update(dict.fromkeys(range(start, end), word if salt == seed else _MARKUP))
        first, last = (words[0].start, words[-1].end) if words and links else (0, 0)
        for found in _LINK.finditer("".join(map(chr, (glyphs[first:last] & CODE).tolist()))):
            parts = re.split(r"[^\w.-]+", found[0])
            if link := next((it for name in parts if (it := Piece("link", name)) in links), None):
                owners.update(
                    dict.fromkeys(range(first + found.start(), first + found.end()), link)
                )
    return owners


def _field_owners(origins: list[Origin], glyphs: Ints) -> dict[int, Piece]:
    """A field of a header is one piece, but for the subject, which is read as text."""
    ends: dict[Origin, int] = {}
    for origin in origins if origins and origins[0].form == FIELD else ():
        if origin.form == FIELD:
            field = origin
        if origin.form != HOST:
            ends[field] = max(ends.get(field, 0), origin.end)
    owners: dict[int, Piece] = {}
    for field, end in ends.items():
        name = _text(glyphs, field.start, field.end).title()
        piece = Piece("field", name)
        if name.lower() in _SENDER_FIELDS:
            piece = Piece("sender", f"{name}: {_text(glyphs, field.end, end).strip()}")
        owners |= dict.fromkeys(range(field.start, field.end if name == "Subject" else end), piece)
    return owners


def _sections(row: bytes, parameters: Parameters) -> Iterator[tuple[list[Origin], Ints, Ints]]:
    for section in _SECTION.findall(row, endpos=len(row) - 1):
        ids, origins, glyphs, hosts = trace(section, parameters)
        yield list(map(Origin, ids.tolist(), *origins.T.tolist())), glyphs, hosts


def _text(glyphs: Ints, start: int, end: int) -> str:
    return to_text(glyphs[start:end][:_LONGEST_NAME])
