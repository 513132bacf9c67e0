"""From a recipient's address to the name under which that user logs in and reports."""

from stream_nb.config.settings import MilterSettings

_LOCAL_MAILER = "local"
"""What Postfix and Sendmail call the delivery to the machine's own accounts."""


def login_of(recipient: str, mailer: str, settings: MilterSettings) -> str:
    """A system account logs in by its name, and a virtual mailbox by its address.

    >>> [login_of("<Pat+Shop@Example.test>", it, MilterSettings()) for it in ("local", "lmtp")]
    ['pat', 'pat@example.test']
    """
    address = recipient.strip("<>").replace('"', "").lower()
    name, at, domain = address.rpartition("@") if "@" in address else (address, "", "")
    for delimiter in settings.recipient_delimiter:
        name = name.partition(delimiter)[0] or name
    is_bare = settings.login == "name" or (settings.login == "auto" and mailer == _LOCAL_MAILER)
    return name if is_bare else name + at + domain
