"""One spelling for a host: Unicode for a name, and four decimal numbers for an IPv4 address."""

from stream_nb.examples import Ints
from stream_nb.features.keywords import digit_value, find, name_key, read_integer, read_key
from stream_nb.features.words.characters import CODE, IDEOGRAPH, KIND_SHIFT, LETTER, PUNCTUATION
from stream_nb.jit import subroutine

MAX_HOST = 255
DOT, _DASH, _ZERO, _X = b".-0x"

_IDEOGRAPHIC_DOT = ord("。")
_PUNYCODE_PREFIX = name_key("xn--")


@subroutine
def write_host(link: Ints, at: int, end: int, table: Ints, hosts: Ints, start: int) -> int:
    """Write the host that starts a span of glyphs to `hosts` as code points. Return its end."""
    stop, label, end = start, start, min(end, at + MAX_HOST)
    while at < end:
        code, kind = link[at] & CODE, link[at] >> KIND_SHIFT
        # Chinese text may follow a link with no space between, but no top-level domain goes on so.
        may_end = start < label < stop and hosts[stop - 1] < 128
        following = link[at + 1] >> KIND_SHIFT if at + 1 < end else PUNCTUATION
        if code in (DOT, _IDEOGRAPHIC_DOT):
            if following != LETTER and (following != IDEOGRAPH or (may_end and code != DOT)):
                break
            code, stop = DOT, _decode_label(hosts, label, stop, table)
            label = stop + 1
        elif not (code == _DASH or kind == LETTER or (kind == IDEOGRAPH and not may_end)):
            break
        hosts[stop] = code
        stop, at = stop + 1, at + 1
    stop = _decode_label(hosts, label, stop, table)
    address = _ipv4_address(hosts, start, stop)
    return _write_address(address, hosts, start) if address >> 24 else stop


@subroutine
def _decode_label(hosts: Ints, start: int, end: int, table: Ints) -> int:
    """Decode a label in place if it is Punycode (RFC 3492), and return its end."""
    if end - start <= 4 or read_key(hosts, start, start + 4) != _PUNYCODE_PREFIX:
        return end
    digits = end
    while hosts[digits - 1] != _DASH:
        digits -= 1
    length = max(digits - 1 - (start + 4), 0)
    # The result grows behind the label, which stays whole if it is invalid.
    for k in range(length):
        hosts[end + k] = hosts[start + 4 + k]
    length = _insert_letters(hosts, digits, end, length)
    for k in range(length):
        hosts[start + k] = table[hosts[end + k]] & CODE
    return start + length if length else end


@subroutine
def _insert_letters(hosts: Ints, at: int, end: int, length: int) -> int:
    """Follow Punycode's digits, to add to the letters from `end` on. Return their number, or 0."""
    code, place, bias, damping = 128, 0, 72, 700
    while at < end:
        delta, at = _read_delta(hosts, at, end, bias)
        length += 1
        code, place = code + (place + delta) // length, (place + delta) % length
        if delta < 0 or code >= 0x110000:
            return 0
        for k in range(end + length - 1, end + place, -1):
            hosts[k] = hosts[k - 1]
        hosts[end + place] = code
        place, bias, damping = place + 1, _adapt(delta // damping, length), 2
    return length


@subroutine
def _read_delta(hosts: Ints, at: int, end: int, bias: int) -> tuple[int, int]:
    """One of Punycode's integers of variable length, or -1, and where it stops."""
    delta, weight, level = 0, 1, 36
    while at < end and digit_value(hosts[at]) < 36 and weight < 2**32:
        digit, threshold = (digit_value(hosts[at]) + 26) % 36, min(max(level - bias, 1), 26)
        delta, at = delta + digit * weight, at + 1
        if digit < threshold:
            return delta, at
        weight, level = weight * (36 - threshold), level + 36
    return -1, end


@subroutine
def _adapt(delta: int, length: int) -> int:
    delta, bias = delta + delta // length, 0
    while delta > 455:
        delta, bias = delta // 35, bias + 36
    return bias + 36 * delta // (delta + 38)


@subroutine
def _ipv4_address(hosts: Ints, at: int, end: int) -> int:
    """The address that up to four decimal, octal or hexadecimal numbers spell, or 0."""
    address, bits = 0, 32
    while at < end and bits:
        stop, base = find(hosts, at, end, DOT), 10
        if hosts[at] == _ZERO:
            base, at = (16, at + 2) if at + 1 < stop and hosts[at + 1] == _X else (8, at)
        number, at = read_integer(hosts, at, stop, base)
        width = bits if stop == end else 8
        if at < stop or number >> width:
            return 0
        address, bits, at = address << width | number, bits - width, stop + 1
    return address if at > end else 0


@subroutine
def _write_address(address: int, hosts: Ints, at: int) -> int:
    for shift in (24, 16, 8, 0):
        number = address >> shift & 255
        for power in (100, 10, 1):
            hosts[at] = _ZERO + number // power % 10
            at += number >= power or power == 1
        hosts[at] = DOT
        at += 1
    return at - 1
