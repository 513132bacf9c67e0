"""Tables in which kernels look up names, such as those of tags, entities and colours."""

from collections.abc import Mapping

import numpy as np
from numba import types

from stream_nb.examples import Ints
from stream_nb.jit import subroutine

_MULTIPLIER, _KEY_MASK = 0x2545F4914F6CDD1D, 2**62 - 1
_SLOT_SHIFT = 40
_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))


@subroutine
def extend_key(key: int, code: int) -> int:
    """The key of a name with one more character. The empty name has the key 0."""
    # The compiler may assume that a signed product never overflows, so this one is unsigned.
    return int(np.int64(np.uint64(key ^ code) * np.uint64(_MULTIPLIER)) & _KEY_MASK)


def name_key(name: str) -> int:
    """A name as one number, which kernels can compare."""
    key = 0
    for character in name:  # This is `extend_key` in Python's integers, which are far faster here.
        key = (key ^ ord(character)) * _MULTIPLIER & _KEY_MASK
    return key


@subroutine
def read_key(codes: Ints, start: int, end: int) -> int:
    """The `name_key` of some characters, in lower case."""
    key = 0
    for at in range(start, end):
        code = codes[np.uint64(at)]
        key = extend_key(key, code + 32 * (65 <= code <= 90))
    return key


def keyword_table(values: Mapping[str, int]) -> Ints:
    """A hash table for `look_up`, whose rows are a key and a value."""
    rows = [(0, 0)] * (2 << len(values).bit_length())
    for name, value in values.items():
        key = name_key(name)
        slot = (key >> _SLOT_SHIFT) % len(rows)
        while rows[slot][0]:
            slot = (slot + 1) % len(rows)
        rows[slot] = key, value
    table = np.array(rows, np.int64)
    table.flags.writeable = False
    return table


@subroutine
def look_up(table: Ints, key: int) -> int:
    """The value of a key, or 0 if the table lacks it."""
    mask = len(table) - 1
    slot = key >> _SLOT_SHIFT & mask
    while table[slot, 0] != key and table[slot, 0] != 0:
        slot = (slot + 1) & mask
    value: int = table[slot, 1]
    return value


@subroutine
def digit_value(code: int) -> int:
    """The value of an ASCII digit or letter in base 36. Any other character gives 36."""
    if 48 <= code <= 57:
        return code - 48
    return (code | 32) - 87 if 97 <= code | 32 <= 122 else 36


@subroutine
def read_integer(codes: Ints, at: int, end: int, base: int) -> tuple[int, int]:
    """The number at a place, which is capped at 2 ** 40, and where its digits stop."""
    number = 0
    while at < end and digit_value(codes[at]) < base:
        number = min(number * base + digit_value(codes[at]), 2**40)
        at += 1
    return number, at


@subroutine
def find(codes: Ints, at: int, end: int, code: int) -> int:
    """The next place of a character, or `end`."""
    while at < end and codes[np.uint64(at)] != code:
        at += 1
    return at


@subroutine
def find_byte(data: Ints, at: int, end: int, byte: int) -> int:
    """The same for an array of bytes, which the C library searches many times faster."""
    origin = np.int64(data.ctypes.data)
    found = _memchr(origin + at, byte, max(end - at, 0))
    return found - origin if found else end
