"""Which features each section of a text or message gives, over a whole batch in one call."""

from typing import NamedTuple

import numpy as np

from stream_nb.examples import HashedRows, Ints
from stream_nb.features import sections
from stream_nb.features.characters import BLANK, fold, glyph_table, spell
from stream_nb.features.html import entity_table, read_html
from stream_nb.features.tokens import (
    FIELD,
    GRAM,
    HOST,
    add_grams,
    add_hosts,
    add_words,
    digest,
    emit,
    keep_distinct,
)
from stream_nb.jit import inline, kernel

# Words and hosts are read throughout. The costlier features stop after so many characters.
TEXT_PAIRS, TEXT_GRAMS = 3000, 1500
FIELD_GRAMS = 100
MARKUP_WORDS = 1500

_HEADER, _HTML, _END = ord(sections.HEADER), ord(sections.HTML), ord(sections.END)
_LINE_FEED, _COLON, _SPACE, _TAB = b"\n: \t"
_MARKUP_SALT = 1
_IDS_PER_BYTE = 4


class Options(NamedTuple):
    """The parameters of a feature class, as compiled code takes them."""

    pairs: bool
    grams: bool
    binary: bool
    seed: int


def tokenise(data: bytes, rows: int, options: Options) -> HashedRows:
    """Hash the features of rows in the form that `sections` describes."""
    starts, ids, _ = _run(data, rows, options, _NO_NOTES)
    return HashedRows(starts, ids)


def name_features(row: bytes, options: Options) -> dict[int, str]:
    """Spell out each feature of one row."""
    notes = np.empty((_IDS_PER_BYTE * len(row), 4), np.int64)
    _, ids, glyphs = _run(row, 1, options._replace(binary=False), notes)
    fields: dict[int, str] = {}
    names: dict[int, str] = {}
    for feature, (form, salt, start, end) in zip(ids.tolist(), notes[: len(ids)].tolist()):
        text = spell(glyphs[start:end])
        if form == FIELD:
            fields[salt] = f"{text.lower()}:"
            text = ""
        text = f"[{text}]" if form == GRAM else text.lower()
        prefix = "url:" if form == HOST else "html:" if salt == options.seed + 1 else ""
        names.setdefault(feature, fields.get(salt, prefix) + text)
    return names


_NO_NOTES = np.empty((0, 4), np.int64)


def _run(data: bytes, rows: int, options: Options, notes: Ints) -> tuple[Ints, Ints, Ints]:
    starts = np.empty(rows + 1, np.int64)
    ids = np.empty(_IDS_PER_BYTE * len(data), np.uint32)
    glyphs = np.empty(2 * len(data) + 4, np.uint32)
    array = np.frombuffer(data, np.uint8)
    count = _tokenise(array, glyph_table(), entity_table(), *options, glyphs, starts, ids, notes)
    return starts, ids[:count], glyphs


@kernel
def _tokenise(data, table, entities, pairs, grams, binary, seed, glyphs, starts, ids, notes):
    seen = np.empty(16, np.uint32)
    at = count = row = starts[0] = 0
    used = 0
    while at < len(data):
        marker = data[at]
        at = start = at + 1
        if marker == _END:
            if binary:
                while len(seen) < 4 * (count - starts[row]):
                    seen = np.empty(4 * len(seen), np.uint32)
                count = keep_distinct(ids, starts[row], count, seen)
            row += 1
            starts[row] = count
            used = 0
            continue
        while data[np.uint64(at)] < _HEADER:
            at += 1
        glyphs[used] = BLANK
        first = used + 1
        if marker == _HEADER:
            used = first
            while start < at:
                start += 1
                colon = start
                while colon < at and data[colon] != _COLON and data[colon] != _LINE_FEED:
                    colon += 1
                stop = colon
                while stop < at and (data[stop] != _LINE_FEED or data[stop + 1] in (_SPACE, _TAB)):
                    stop += 1
                salt = seed
                first = used
                if colon < at and data[colon] == _COLON:
                    used = fold(data, start, colon, table, glyphs, first)
                    salt = digest(glyphs, first, used, seed + 2)
                    count = emit(ids, notes, count, salt, (FIELD, salt, first, used))
                    start = colon + 1
                glyphs[used] = BLANK
                first = used + 1
                used = fold(data, start, stop, table, glyphs, first)
                count = add_words(glyphs, first, used, salt, used * pairs, ids, notes, count)
                if grams:
                    end = min(used, first + FIELD_GRAMS)
                    count = add_grams(glyphs, first - 1, end, salt, ids, notes, count)
                start = stop
            continue
        if marker == _HTML:
            markup = first + at - start + 1
            glyphs[markup - 1] = BLANK
            end, used = read_html(data, start, at, table, entities, glyphs, first, markup)
            stop = min(used, markup + MARKUP_WORDS)
            count = add_words(glyphs, markup, stop, seed + 1, stop * pairs, ids, notes, count)
            count = add_hosts(glyphs, markup, used, seed, ids, notes, count)
        else:
            end = used = fold(data, start, at, table, glyphs, first)
        count = add_words(glyphs, first, end, seed, (first + TEXT_PAIRS) * pairs, ids, notes, count)
        count = add_hosts(glyphs, first, end, seed, ids, notes, count)
        if grams:
            count = add_grams(
                glyphs, first - 1, min(end, first + TEXT_GRAMS), seed, ids, notes, count
            )
    return count
