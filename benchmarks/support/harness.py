"""Timing side by side, and the tables that every benchmark prints."""

import os
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))


def data() -> Path:
    """The folder of public corpora."""
    if not os.environ.get("STREAM_NB_DATA"):
        raise SystemExit("Set STREAM_NB_DATA to the folder of public corpora (docs/testing.md).")
    return Path(os.environ["STREAM_NB_DATA"])


def cpu(work: Callable[[], object], count: int = 1) -> float:
    """Microseconds of this process's CPU that `work` takes for each of its `count` items."""
    start = time.process_time()
    work()
    return (time.process_time() - start) / count * 1e6


def compare(
    title: str,
    contenders: Mapping[str, Callable[[], float]],
    unit: str = "us",
    rounds: int = ROUNDS,
) -> dict[str, float]:
    """Let the contenders take turns at measuring their cost, and print it beside the first's."""
    costs: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            costs[name].append(measure())
    first = statistics.median(next(iter(costs.values())))
    rows = [
        (
            name,
            figure(statistics.median(taken)),
            f"{figure(min(taken))} to {figure(max(taken))}",
            figure(statistics.median(taken) / first),
        )
        for name, taken in costs.items()
    ]
    table(title, ("", f"median, {unit}", "range", "times the first"), rows)
    return {name: statistics.median(taken) for name, taken in costs.items()}


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    print(f"\n### {title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
