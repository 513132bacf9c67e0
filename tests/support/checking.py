"""`stream-nb check` run in this process."""

from stream_nb.runtime.preflight.checklist import Checklist
from stream_nb.runtime.preflight.findings import Severity
from tests.support.streams import settings_with


def checked(settings, **overrides):
    """The findings of each level, as one text."""
    with Checklist(settings_with(**settings | overrides), 3) as checklist:
        found = list(checklist)
    return {level: "\n".join(it.text for it in found if it.level is level) for level in Severity}
