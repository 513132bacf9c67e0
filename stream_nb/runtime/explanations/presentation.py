"""An explanation as lines for people, and as JSON."""

import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import accumulate, pairwise
from typing import Any

from stream_nb.escaping import spelled_out
from stream_nb.features.origins import Piece
from stream_nb.runtime.explanations.explanation import Explanation
from stream_nb.runtime.explanations.reasons import NOT_STORED, Reasoning
from stream_nb.spamd.rating import THRESHOLD

_ALWAYS_SHOWN = ("sender", "disguise", "user", "hashed", "model")
_TODAY = "They are those of today's model, {}."


def as_json(it: Explanation) -> dict[str, Any]:
    served, reasoning = it.served, it.reasoning
    verdict = served and {
        "label": served.decided,
        "proba": {name: _probability(log) for name, log in served.log_proba.items()},
        "unsure": served.unsure,
        "score": it.served_score,
    }
    return {
        "id": it.id,
        "user": it.user,
        "time": it.time,
        "served": verdict,
        "label": it.label,
        "votes": [vote._asdict() for vote in it.votes],
        "model": "as_served" if it.is_as_served else "today",
        "for": reasoning and reasoning.favoured,
        "against": reasoning and reasoning.rival,
        "score": reasoning and reasoning.score,
        "reasons": [
            {**piece._asdict(), "weight": weight}
            for piece, weight in (reasoning.strongest() if reasoning else ())
        ],
    }


def as_text(it: Explanation, top: int) -> str:
    facts = {"id": it.id, "user": it.user, "served": _verdict(it), "label": it.label or "none"}
    lines = [f"{name:8}{value}" for name, value in facts.items() if value is not None]
    for user, label, time in it.votes:
        lines.append(f"vote    {label or 'forget'}, by {user or '(no user)'}, on {_date(time)}")
    lines += "", *(_reasons(it, it.reasoning, top) if it.reasoning else [_why_no_reasons(it)])
    return "\n".join(map(spelled_out, lines))


def _verdict(it: Explanation) -> str:
    if it.served is None or it.time is None:
        return "never, or so long ago that it has left the ledger"
    if (label := it.served.decided) is None:
        return f"no verdict, since there was no model yet, on {_date(it.time)}"
    parts = [label + " (unsure)" * it.served.unsure]
    if it.served_score is not None:
        parts.append(f"score {it.served_score:.1f}")
    parts += (
        f"probability {_probability(it.served.log_proba.get(label)):.4f}",
        f"on {_date(it.time)}",
    )
    return ", ".join(parts)


def _why_no_reasons(it: Explanation) -> str:
    if it.time is not None and not it.is_stored:
        return "The event is no longer stored. For reasons, pass it to `stream-nb explain -`."
    return (
        "There are no reasons: the model cannot read this event, or knows fewer than two classes."
    )


def _reasons(it: Explanation, reasoning: Reasoning, top: int) -> Iterator[str]:
    yield f"Reasons for {reasoning.favoured} (+) and for {reasoning.rival} (-)."
    if it.is_as_served:
        yield "They are those of the model as it was then."
    elif it.served is None:
        yield _TODAY.format("which would give this score now")
    else:
        yield _TODAY.format("as the one that served is no longer kept, so the score may differ")
    yield ""
    rows = list(_summarised(reasoning, top))
    # Running sums are rounded, so that the column adds up as it is shown.
    sums = pairwise(round(total, 2) for total in accumulate([0.0, *(w for _, w in rows)]))
    for (piece, weight), (before, after) in zip(rows, sums, strict=True):
        shown = after - before if math.isfinite(after) else weight
        yield f"{shown:+8.2f}  {piece.kind:10}{piece.name}"
    scale = f"the score; spam begins at {THRESHOLD:g}" if reasoning.is_in_points else "the log-odds"
    yield f"{reasoning.score:8.2f}  {'in all':10}{scale}"
    if NOT_STORED in reasoning.weights and not it.is_given:
        yield from ("", "To see the words behind the hashes, pass the message to `explain -`.")


def _summarised(reasoning: Reasoning, top: int) -> Iterator[tuple[Piece, float]]:
    """The strongest reasons, then the sum of the others of each kind, and then the model's own."""
    ranked = reasoning.strongest()
    evidence = [(piece, weight) for piece, weight in ranked if piece.kind != "model"]
    others: dict[str, list[tuple[Piece, float]]] = {}
    for rank, (piece, weight) in enumerate(evidence):
        if rank < top or piece.kind in _ALWAYS_SHOWN:
            yield piece, weight
        else:
            others.setdefault(piece.kind, []).append((piece, weight))
    for kind, rest in others.items():
        total = sum(weight for _, weight in rest)
        yield rest[0] if len(rest) == 1 else (Piece(kind, f"({len(rest):,} others)"), total)
    yield from ((piece, weight) for piece, weight in ranked if piece.kind == "model")


def _probability(log: float | None) -> float:
    return 0.0 if log is None else math.exp(log)


def _date(seconds: float) -> str:
    with suppress(ValueError, OverflowError, OSError):  # A producer may state any time.
        return datetime.fromtimestamp(seconds).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
    return "an unknown date"
