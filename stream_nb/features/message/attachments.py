"""A message with its attachments emptied. Their header fields stay, since they give features."""

from stream_nb.features.message import mime
from stream_nb.features.message.identity import split


def without_attachments(header: bytes, body: bytes, depth: int = 0) -> bytes:
    r"""Return a body in normal form with no attachment's bytes, or the same body if it has none.

    An attachment is any part that is not text, that has a file name, or that says it is one.

    >>> header = b"\nContent-Type: multipart/mixed; boundary=b"
    >>> without_attachments(header, b"--b\n\nHi\n--b\nContent-Type: image/png\n\nPNG\n--b--")
    b'\n--b\n\nHi\n--b\nContent-Type: image/png\n\n\n--b--'
    """
    content = mime.content_of(header)
    if not content.media.startswith(b"multipart/"):
        return body if content.media.startswith(b"text/") and not content.is_attached else b""
    if depth == mime.MAX_DEPTH or content.media == b"multipart/digest":
        return b""
    boundary, parts, outside = mime.multipart(body, content, mime.MAX_PARTS)
    kept = [_emptied(part, depth + 1) for part in parts[: mime.MAX_PARTS - 1]]
    if kept == parts:
        return body
    return (b"\n--%b\n" % boundary).join([outside, *kept]) + b"\n--%b--" % boundary


def _emptied(part: bytes, depth: int) -> bytes:
    header, body = split(part)
    kept = without_attachments(header, body, depth)
    return part if kept == body else (header + b"\n\n")[1:] + kept
