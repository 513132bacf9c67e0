"""Postfix's conversion of 8-bit mail to quoted-printable, undone for the sake of identity.

Postfix converts each part that is declared `8bit` or `binary`, and puts the new declaration at the
end of the part's header. Quoted-printable that Postfix would have written otherwise is the sender's
own, and stays as it is.
"""

import binascii
import re

_FIELD = b"\nContent-Transfer-Encoding: "
_CONVERTED = _FIELD + b"quoted-printable"
_EIGHT_BIT = re.compile(rb"\ncontent-transfer-encoding:\s*+(?:8bit|binary)\b.*+", re.I)
_COMPOSITE = re.compile(rb"\ncontent-type:\s*+(?:multipart/|(message/rfc822))", re.I)
# These two are sought by a byte that has no case, which is far faster.
_NAMES_COMPOSITE = re.compile(rb"/(?:(?<=multipart/)|(?<=message/)rfc822)", re.I)
_BOUNDARY = re.compile(rb'=(?<=boundary=)"?([^"\n;]{1,200})', re.I)
_DELIMITER = re.compile(rb"(\n--.*+)")
# Postfix escapes no more than it must, and breaks a line as soon as that has 73 characters.
_POSTFIX_LINES = re.compile(
    rb"(?:(?:(?:.{73}|.{71,72}=\w\w)=\n)*+(?:.{71,72}=\w\w|.{0,73})(?<![= \t])(?:\n|\Z))*+"
)
_NEEDLESS_ESCAPE = re.compile(rb"=(?![0189A-F][0-9A-F]|3D|7F|20\n|20\Z|\n)")
_MAX_NESTING = 16


def as_submitted(header: bytes, body: bytes) -> bytes:
    """Return a message's body in a form that is the same before and after the conversion."""
    if _is_converted(header, body):
        return binascii.a2b_qp(body).rstrip()
    if not _NAMES_COMPOSITE.search(header):
        return body
    if _CONVERTED[1:] not in body and not _EIGHT_BIT.search(b"\n" + body):
        return body
    boundaries = {name.rstrip() for name in _BOUNDARY.findall(header + b"\n" + body)}
    entities: list[list[bytes]] = [[]]
    for k, piece in enumerate(_DELIMITER.split(b"\n" + body)):
        name = piece[3:].rstrip()
        if k % 2 and (name in boundaries or name.removesuffix(b"--") in boundaries):
            entities += [piece], []
        else:
            entities[-1].append(piece)
    return b"".join(_restore(b"".join(entity), _MAX_NESTING) for entity in entities)[1:].rstrip()


def _restore(entity: bytes, nesting: int) -> bytes:
    """Restore a part, which starts with a line feed."""
    header, gap, body = entity.partition(b"\n\n")
    if not gap and header.endswith(b"\n"):
        header, gap = header[:-1], b"\n"
    composite = _COMPOSITE.search(header)
    if composite and composite[1] and body and nesting:
        body = _restore(b"\n" + body, nesting - 1)[1:]
    if _is_converted(header, body):
        header, body = header.removesuffix(_CONVERTED) + _FIELD + b"8bit", binascii.a2b_qp(body)
    elif _EIGHT_BIT.search(header):
        header = _EIGHT_BIT.sub(b"", header) + _FIELD + (b"7bit" if composite else b"8bit")
    return header + gap + body


def _is_converted(header: bytes, body: bytes) -> bool:
    return (
        header.endswith(_CONVERTED)
        and _POSTFIX_LINES.fullmatch(body) is not None
        and not _NEEDLESS_ESCAPE.search(body)
    )
