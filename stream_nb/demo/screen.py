"""The demo's live picture on a terminal, and its closing message."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.parser import BytesHeaderParser

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from stream_nb.demo.demo_results import WINDOW, DemoResults, RecentPrediction
from stream_nb.demo.feeder import Watch
from stream_nb.engine.records.message import Payload
from stream_nb.escaping import spelled_out
from stream_nb.models.risk import name_of

_BARS = "▁▂▃▄▅▆▇█"
_CURVE_WIDTH = 48
_FRAME_SECONDS = 0.2
_STARTING = "Starting a broker and the service. The very first start also compiles."


@contextmanager
def live_screen(title: str) -> Iterator[Watch]:
    """Give a function that draws on stderr. If that is no terminal, it gets only the last frame."""
    live = Live(Text(_STARTING), console=Console(stderr=True), auto_refresh=False)
    latest, drawn = DemoResults(), 0.0

    def draw(results: DemoResults) -> None:
        nonlocal latest, drawn
        latest = results
        if results.predictions and time.monotonic() - drawn > _FRAME_SECONDS:
            live.update(_frame(title, results), refresh=True)
            drawn = time.monotonic()

    live.start(refresh=True)
    try:
        yield draw
    finally:
        live.update(_frame(title, latest) if latest.predictions else "")
        live.stop()
        if not live.console.is_terminal:
            live.console.line()


def _frame(title: str, results: DemoResults) -> Panel:
    figures = Table.grid(padding=(0, 2))
    figures.add_row("predictions", f"{results.predictions:,}, at {results.rate:,.0f} a second")
    if results.scored:
        measures = results.scorecard.measures()
        overall, recent = measures.cumulative.accuracy, measures.window.accuracy
        figures.add_row("accuracy", f"[bold]{overall:.1%}[/] of {results.scored:,} labeled")
        figures.add_row(f"last {WINDOW:,}", f"{recent:.1%}  [cyan]{_curve(results.history)}")
    verdicts = Table("verdict", "proba", "label", box=None, pad_edge=False, expand=True)
    verdicts.add_column("event", no_wrap=True, ratio=1)
    for prediction in results.recent:
        verdicts.add_row(*_row(prediction))
    return Panel(Group(figures, "", verdicts), title=Text(f"Demo: {_printable(title)}"), width=100)


def next_steps(results: DemoResults) -> str:
    share = results.accuracy
    accuracy = "none had a label" if share is None else f"accuracy {share:.1%}"
    rejected = f", {results.rejected:,} dead letters" if results.rejected else ""
    flow = f"{results.sent:,} events in, {results.predictions:,} predictions out{rejected}"
    cut = "\nThe time was up before the end; --events N goes further." * results.is_cut_short
    return f"""{flow}; {accuracy}.{cut}

Try next:
  stream-nb demo MAILBOX_OR_CSV                  the same on your own data
  stream-nb evaluate DATA --report report.html   every measure, with no broker
  make kafka, then stream-nb run                 the service on a real broker"""


def _row(recent: RecentPrediction) -> list[Text]:
    decided, label = recent.prediction["label"], recent.label
    style = "dim" if label is None else "green" if label == decided else "bold red"
    verdict = _printable(decided) + "?" * recent.prediction["unsure"]
    proba = recent.prediction["proba"].get(name_of(decided), 0)
    cells = verdict, f"{proba:.3f}", "later" if label is None else _printable(label)
    return [*(Text(f"{cell[:16]:8}", style) for cell in cells), Text(_summary(recent.payload))]


def _summary(payload: Payload | None) -> str:
    if isinstance(payload, bytes):
        subject = BytesHeaderParser().parsebytes(payload[:20_000]).get("subject", "(no subject)")
        try:
            return _printable(make_header(decode_header(subject)))
        except (HeaderParseError, LookupError, ValueError):
            return _printable(subject)
    if isinstance(payload, dict):
        return _printable(" ".join(f"{name}={value}" for name, value in payload.items()))
    return _printable(payload or "")


def _printable(value: object) -> str:
    """Blank out control characters, by which a source's text could control the terminal."""
    return spelled_out(" ".join(str(value)[:200].split()))


def _curve(history: list[float]) -> str:
    points = history[:: -(-len(history) // _CURVE_WIDTH) or 1]
    low, high = min(points, default=0), max(points, default=0)
    return "".join(_BARS[int((point - low) / (high - low or 1) * 7)] for point in points)
