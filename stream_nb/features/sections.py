"""The form in which a batch reaches the tokeniser: one run of bytes.

A row is any number of sections, then END. A section is a marker, then UTF-8. The markers are bytes
that UTF-8 never uses, so nothing needs escaping.
"""

HEADER, TEXT, HTML, END = b"\xfc", b"\xfd", b"\xfe", b"\xff"
