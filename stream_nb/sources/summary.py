"""What was taken from each folder or file, under which label, and what was left out."""

from collections import Counter
from collections.abc import Iterator

from stream_nb.escaping import spelled_out


class ReadingSummary:
    """The readers set `place` to the folder or file that the next record comes from."""

    def __init__(self) -> None:
        self.place = ""
        self.has_mailbox = False
        """Whether a whole mailbox was read."""
        self.taken: Counter[tuple[str, str]] = Counter()
        """How many records each place gave, by label."""
        self.left_out: Counter[tuple[str, str]] = Counter()
        """How many were left out of each place, by reason."""

    def take(self, label: str) -> None:
        self.taken[self.place, label] += 1

    def leave_out(self, reason: str) -> None:
        self.left_out[self.place, reason] += 1

    def lines(self) -> Iterator[str]:
        """A line for each place and outcome. Control characters in names are spelled out."""
        rows = [(place, False, label, count) for (place, label), count in self.taken.items()]
        rows += [(place, True, reason, count) for (place, reason), count in self.left_out.items()]
        for place, is_left_out, outcome, count in sorted(rows):
            line = f"{count:>9,}  {'left out' if is_left_out else outcome:<9}  {place}"
            line += f" ({outcome})" if is_left_out else ""
            yield spelled_out(line)
