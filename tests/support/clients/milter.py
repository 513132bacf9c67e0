"""A mail server's side of the milter protocol, as Postfix speaks it."""

import re
import socket
import struct

from stream_nb.features.message.identity import split
from stream_nb.milter.packets import PacketReader, packet

OFFER = packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF))
_FIELD = re.compile(rb"\n([^:\n]+): ?(.*(?:\n[ \t].*)*)")
_FINAL = b"acdrty"


def commands(mail, recipients=("pat@example.test",), login=None, sender="ann@other.test"):
    """The packets of one message, from MAIL to its end."""
    header, body = split(mail.partition(b"\n")[2] if mail.startswith(b"From ") else mail)
    body = body.replace(b"\n", b"\r\n")
    return [
        *([packet(b"D", b"M{auth_authen}\0%b\0" % login.encode())] if login else []),
        packet(b"M", b"<%b>\0" % sender.encode()),
        *(packet(b"R", b"<%b>\0" % it.encode()) for it in recipients),
        *(packet(b"L", b"%b\0%b\0" % field) for field in _FIELD.findall(header)),
        *(packet(b"B", body[at : at + 65535]) for at in range(0, len(body), 65535)),
        packet(b"E"),
    ]


class MailServer:
    def __init__(self, port, offer=OFFER):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self._reader = PacketReader()
        [(_, self.options)] = self.exchange(offer, b"O")

    def exchange(self, sent, final=_FINAL):
        """The replies up to a final one, or up to the end of the connection."""
        self.socket.sendall(sent)
        replies = []
        while not (replies and replies[-1][0] in final) and (data := self.socket.recv(1 << 16)):
            replies += self._reader.feed(data)
        return replies

    def send(self, *message, **envelope):
        return self.exchange(b"".join(commands(*message, **envelope)))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.socket.close()


def status(replies):
    """The value of the X-Spam-Status that the milter adds."""
    [found] = [data[18:-1] for kind, data in replies if kind == b"i" and b"Spam-Status" in data]
    return found.decode()
