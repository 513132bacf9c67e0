"""The chain of migrations, which brings whatever an earlier release stored up to this version.

A migration works on the stored tree alone, and calls nothing else of the package: the code will
change, but what an old release wrote will not.
"""

from stream_nb.storage.migrations import v1_journal
from stream_nb.storage.state import State

_STEPS = {1: v1_journal.upgrade}
"""By version, the function that leads to the next."""

VERSION = max(_STEPS) + 1


def upgrade(state: State, version: int) -> State:
    for step in range(version, VERSION):
        state = _STEPS[step](state)
    return state
