"""Which labels may become classes."""

from collections.abc import Collection, Sequence

from stream_nb.engine.records.message import Instruction, Label
from stream_nb.limits import MAX_CLASSES
from stream_nb.models.risk import name_of


class LabelValidator:
    """Admits labels, so that a slip of the hand cannot become a class.

    A stream whose first label is one of `expected`, or that has brought all of them, may use no
    others. Any other stream may bring up to MAX_CLASSES labels.
    """

    def __init__(self, classes: Sequence[Label], expected: Sequence[Label]) -> None:
        self._expected = expected
        self._classes = list(classes)
        self._admitted = {(label, type(label)) for label in (None, *Instruction, *classes)}
        """Each label with its type, since to a set True and 1 are the same."""

    def knows(self, labels: Sequence[Label | Instruction | None]) -> bool:
        """Whether all of some labels have been admitted already."""
        return self._admitted.issuperset(zip(labels, map(type, labels), strict=True))

    def admit(self, label: Label | Instruction | None) -> str | None:
        """Let a label in, or say what is wrong with it."""
        if (
            label is None
            or isinstance(label, Instruction)
            or (label, type(label)) in self._admitted
        ):
            return None
        objection = self._objection(label)
        if objection is None:
            added = self.classes_added_by(label, self._classes)
            self._classes += added
            self._admitted.update((label, type(label)) for label in added)
        return objection

    def classes_added_by(self, label: Label, classes: Collection[object]) -> list[Label]:
        """The classes that a new label adds to some. The first of the expected brings them all."""
        return list(self._expected) if not classes and _among(label, self._expected) else [label]

    def _objection(self, label: Label) -> str | None:
        for known in self._classes:
            if known == label or name_of(known) == name_of(label):
                return f"label {label!r} is class {known!r} with another type"
        name, names = name_of(label).strip().lower(), [*map(name_of, self._expected)]
        # A mistyped first label would make every later one a class too.
        misspelt = name in names or (not self._classes and any(_is_typo(name, n) for n in names))
        closed = uses_expected(self._classes, self._expected)
        if (closed or misspelt) and not _among(label, self._expected):
            return f"label {label!r} is not among the setting classes = {list(self._expected)}"
        if len(self._classes) >= MAX_CLASSES:
            return f"label {label!r} would be one more than the limit of {MAX_CLASSES} classes"
        return None


def uses_expected(classes: Sequence[Label], expected: Sequence[Label]) -> bool:
    """Whether the setting `classes` describes a model, which has none but those, or all of them."""
    shared = sum(_among(label, expected) for label in classes)
    return shared > 0 and shared in (len(classes), len(expected))


def _among(label: Label, labels: Sequence[Label]) -> bool:
    return any(label == other and type(label) is type(other) for other in labels)


def _is_typo(word: str, meant: str) -> bool:
    """Whether a word equals another once each has lost at most one letter.

    >>> [_is_typo(word, "spam") for word in ("spma", "spamm", "sam", "scam", "space")]
    [True, True, True, True, False]
    """
    ours, theirs = ({w[:i] + w[i + 1 :] for i in range(len(w) + 1)} for w in (word, meant))
    return len(meant) > 2 and not ours.isdisjoint(theirs)
