"""Other people's text, made safe to show. This module imports nothing."""


def spelled_out(text: str) -> str:
    r"""Text with escapes for its control characters, so that it cannot control a terminal.

    >>> print(spelled_out("café\x1b[2J"))
    café\x1b[2J
    """
    return "".join(it if it.isprintable() else repr(it)[1:-1] for it in text)
