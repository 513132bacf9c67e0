"""Letters that pose as those of another script, folded within the words that mix scripts.

A word that is all in one script is left alone, so real Russian and Greek stay as they are.
"""

import string
import unicodedata
from contextlib import suppress

import numpy as np

from stream_nb.examples import Ints
from stream_nb.features.keywords import extend_key, keyword_table, look_up
from stream_nb.features.words.characters import CAPITAL, CODE, KIND_SHIFT, LETTER
from stream_nb.jit import subroutine

_NO_SCRIPT, _LATIN, _GREEK, _CYRILLIC, _OTHER, _STYLED = range(6)
"""Digits have no script. Styled letters are Latin small capitals and phonetic letters."""
_FIRST_LOOKALIKE = 0x250

# Each pair is a letter and the Latin one that it resembles.
_BOTH_WAYS = {
    _CYRILLIC: "аa сc еe іi кk оo рp хx уy АA ВB СC ЕE НH ІI КK МM ОO РP ТT ХX УY",
    _GREEK: "αa ιi κk οo ρp υu νv χx ΑA ΒB ΕE ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΧX ΥY ΖZ",
}
_ONE_WAY = """вb ьb ԁd ғf һh нh јj ӏl мm пn ԛq гr ѕs тt ѵv ԝw үy ёë їï ЈJ ӀI ԚQ ЅS ԜW ҮY ЁË
βb εe ηn τt ωw γy ϳj ցg հh ոn օo զq սu ՕO ՏS ՍU ɑa ɡg ɩi
ᎪA ᏴB ᏟC ᎠD ᎬE ᏀG ᎻH ᎫJ ᏦK ᏞL ᎷM ᏢP ᏚS ᎢT ᏙV ᎳW ᏃZ"""


def _plain(letter: str) -> int:
    """A letter's glyph, less its kind."""
    return ord(letter.lower()) | CAPITAL * letter.isupper()


def _lookalike_table() -> Ints:
    """The glyph that a letter becomes in a script, by a key of the two."""
    pairs = " ".join([*_BOTH_WAYS.values(), _ONE_WAY]).split()
    for letter in string.ascii_lowercase:
        with suppress(KeyError):
            pairs.append(unicodedata.lookup(f"LATIN LETTER SMALL CAPITAL {letter}") + letter)
    folds = [(pair[0], _LATIN, pair[1]) for pair in pairs]
    folds += [(it[1], script, it[0]) for script, both in _BOTH_WAYS.items() for it in both.split()]
    return keyword_table(
        {
            letter.lower() + chr(2 * script + letter.isupper()): LETTER << KIND_SHIFT | _plain(to)
            for letter, script, to in folds
        }
    )


_LOOKALIKES = _lookalike_table()


@subroutine
def fold_lookalikes(glyphs: Ints, at: int, end: int) -> bool:
    """Bring each word of mixed scripts into one, and say whether any word has changed."""
    usual, changed = _usual_script(glyphs, at, end), False
    while usual != _NO_SCRIPT and at < end:
        start, scripts = at, 0
        while at < end and glyphs[at] >> KIND_SHIFT == LETTER:
            scripts |= 1 << _script(glyphs[at] & CODE)
            at += 1
        scripts &= ~(1 << _NO_SCRIPT)
        if scripts & (scripts - 1) or scripts == 1 << _STYLED:
            for script in (usual, _LATIN, _CYRILLIC, _GREEK):
                is_candidate = script == _LATIN or scripts & 1 << script != 0
                if is_candidate and _fold_word(glyphs, start, at, script):
                    changed = True
                    break
        at += 1
    return changed


@subroutine
def _usual_script(glyphs: Ints, start: int, end: int) -> int:
    """The script of most letters. It is _NO_SCRIPT where no letter can be a look-alike."""
    unusual = False
    for at in range(start, end):
        glyph = glyphs[np.uint64(at)]
        unusual |= (glyph >> KIND_SHIFT == LETTER) & (glyph & CODE >= _FIRST_LOOKALIKE)
    if not unusual:
        return _NO_SCRIPT
    latin = greek = cyrillic = 0
    for at in range(start, end):
        script = _script(glyphs[at] & CODE)
        latin += script == _LATIN
        greek += script == _GREEK
        cyrillic += script == _CYRILLIC
    if latin >= max(greek, cyrillic):
        return _LATIN
    return _GREEK if greek > cyrillic else _CYRILLIC


@subroutine
def _script(code: int) -> int:
    if code < _FIRST_LOOKALIKE or 0x1E00 <= code < 0x1F00:
        return _LATIN if code >= 0x61 else _NO_SCRIPT
    if code < 0x2B0 or 0x1D00 <= code < 0x1D80 or 0xA720 <= code < 0xA800:
        return _STYLED if _lookalike(code, _LATIN) else _LATIN
    if 0x370 <= code < 0x530:
        return _GREEK if code < 0x400 else _CYRILLIC
    return _NO_SCRIPT if code < 0x370 else _OTHER


@subroutine
def _lookalike(glyph: int, script: int) -> int:
    case_and_script = 2 * script + (glyph & CAPITAL != 0)
    return look_up(_LOOKALIKES, extend_key(extend_key(0, glyph & CODE), case_and_script))


@subroutine
def _fold_word(glyphs: Ints, start: int, end: int, script: int) -> bool:
    """Write a word in a script, if each of its other letters has a look-alike there."""
    for at in range(start, end):
        own = _script(glyphs[at] & CODE)
        if own != script and own != _NO_SCRIPT and not _lookalike(glyphs[at] + 0, script):
            return False
    for at in range(start, end):
        glyphs[at] = _lookalike(glyphs[at] + 0, script) or glyphs[at] + 0
    return True
