"""Each user's own view of senders, which shifts the log-odds of that user's mail alone.

People's tastes follow who sends, and the shared model must not follow any one person's taste. A
preference is a count from -3 (wanted) to 3 (unwanted), under a hash of the user and the sender.
Those whom a user has written to are wanted too, unless the user's reports say otherwise.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from stream_nb.engine.records.mail_sender import MailSender, users_key
from stream_nb.examples import Floats, Ints
from stream_nb.storage.state import State

_MOST = 3
_SHIFTS = {-3: -6.0, -2: -5.0, -1: -3.0, 0: 0.0, 1: 3.0, 2: 8.0, 3: 50.0}
"""By count. The shift towards ham is small, since a sender's name can be forged."""
_CORRESPONDENT_SHIFT = -2.0
"""For someone whom the user has written to. It is the smallest, as it rests on the From alone."""
_SURE_HAM = -4.0


class PersonalRow(NamedTuple):
    """A mail that is predicted for a user, or that the user has voted on."""

    row: int
    user: str
    sender: MailSender
    vote: int | None = None
    """1 for spam, -1 for ham and 0 for a withdrawal; None if it is only predicted."""
    replaced: int = 0
    """The user's earlier vote on the same mail."""


class Effect(NamedTuple):
    """What a user's view of a sender adds to the log-odds of spam."""

    shift: float = 0.0
    preference: int = 0
    """It is 0 if the user has only written to the sender."""


class Preferences:
    def __init__(self) -> None:
        # In two tables, so that no flood of outgoing mail can push out what users have reported.
        self._counts, self._written_to = _RecentCounts(500_000), _RecentCounts(200_000)

    def __len__(self) -> int:
        return len(self._counts) + len(self._written_to)

    def apply(self, rows: Iterable[PersonalRow], log_proba: Floats, spam: int) -> None:
        """Go through rows in order: shift the predictions in place, and count the votes."""
        shared = log_proba[:, spam] - log_proba[:, 1 - spam]
        for row, user, sender, vote, replaced in rows:
            if vote is None:
                if shift := self.effect(user, sender).shift:
                    log_proba[row, spam] += shift
                    log_proba[row] -= np.logaddexp(*log_proba[row])
                continue
            author, origin, mailing_list, _ = (users_key(user, it) for it in sender)
            # Real spam comes through wanted lists too, so only sure ham counts against a list.
            is_about_list = vote <= 0 or shared[row] < _SURE_HAM
            self._count(origin, vote, replaced, -_MOST, 0)
            self._count(author, vote, replaced, 0, _MOST)
            self._count(mailing_list if is_about_list else 0, vote, replaced, 0, _MOST)

    def effect(self, user: str, sender: MailSender) -> Effect:
        """Reports of spam come first, then reports of ham, and then having written to someone."""
        author, origin, mailing_list, correspondent = (users_key(user, it) for it in sender)
        count = max(self._counts[author], self._counts[mailing_list]) or self._counts[origin]
        if count:
            return Effect(_SHIFTS[count], count)
        return Effect(_CORRESPONDENT_SHIFT if self._written_to[correspondent] else 0.0)

    def add_correspondents(self, keys: Iterable[int]) -> None:
        for key in filter(None, keys):
            self._written_to.set(key, 1)

    def _count(self, key: int, vote: int, replaced: int, least: int, most: int) -> None:
        """A vote the other way clears a count, and a withdrawal takes one step back."""
        old = self._counts[key]
        new = old - replaced * (replaced * old > 0) if vote == 0 else old * (vote * old > 0) + vote
        new = min(max(new, least), most)
        if key and (old or new):
            self._counts.set(key, new)

    def take_change(self) -> State:
        """What has been counted since the last call, for `load`."""
        return {"counts": self._counts.take_change(), "written_to": self._written_to.take_change()}

    def to_state(self) -> State:
        return {"counts": self._counts.to_rows(), "written_to": self._written_to.to_rows()}

    def load(self, state: State) -> None:
        self._counts.load(state["counts"].tolist())
        self._written_to.load(state["written_to"].tolist())


class _RecentCounts:
    """Counts by key. Past a limit, those that were set longest ago are dropped."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._counts: dict[int, int] = {}
        self._changes: list[tuple[int, int]] = []

    def __len__(self) -> int:
        return len(self._counts)

    def __getitem__(self, key: int) -> int:
        return self._counts.get(key, 0)

    def set(self, key: int, count: int) -> None:
        self._changes.append((key, count))
        self.load([(key, count)])

    def load(self, rows: Iterable[Sequence[int]]) -> None:
        for key, count in rows:
            self._counts.pop(key, None)
            if count:
                self._counts[key] = count
            if len(self._counts) > self._limit:
                self._counts = dict(list(self._counts.items())[self._limit // 10 :])

    def take_change(self) -> Ints:
        changes, self._changes = self._changes, []
        return np.array(changes, np.int64).reshape(-1, 2)

    def to_rows(self) -> Ints:
        return np.array(list(self._counts.items()), np.int64).reshape(-1, 2)
