"""One self-contained HTML page of results. It has no scripts and loads nothing."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path

from stream_nb.escaping import spelled_out
from stream_nb.examples import NO_CLASS
from stream_nb.offline.labeling import Labeling
from stream_nb.offline.report import charts, text_tables
from stream_nb.offline.report.text_tables import TextTable
from stream_nb.offline.results import StreamResult

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1f2937; background: white;
       max-width: 1040px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; margin: 0 0 .5rem }
h2 { font-size: 1.05rem; margin: 1.75rem 0 .15rem; overflow-wrap: anywhere }
p, dt { color: #4b5563; margin: 0 0 .4rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1rem; margin: 0 }
dt, dd { margin: 0; overflow-wrap: anywhere }
main, .model { display: grid; grid-template-columns: 1fr 1fr; gap: 0 20px }
section { min-width: 0; overflow-x: auto; break-inside: avoid }
.wide { grid-column: 1 / -1 }
svg { width: 100%; height: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-top: .4rem }
th, td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #e8eaee }
th { white-space: pre-line; font-weight: 600; unicode-bidi: plaintext }
tr > :first-child { text-align: left; padding-left: 0 }
tbody th { font-weight: 400 }
.summary thead th { overflow-wrap: anywhere; min-width: 5.5em; vertical-align: bottom }
.summary tbody th { white-space: nowrap }
.summary:has(td:nth-child(7)) { font-size: 13px }
.summary:has(td:nth-child(7)) :is(td, thead th) { padding-inline: .35rem }
.dense th, .dense td { font-size: 12px; padding: .15rem .4rem }
.dense thead th + th { writing-mode: vertical-rl; text-align: end; max-height: 14rem }
@media (max-width: 760px) { main, .model { display: block } }
</style>
<title>Prequential evaluation</title>
<h1>Prequential evaluation</h1>
"""
_DENSE_FROM = 6


def page(
    results: Sequence[StreamResult],
    sources: Sequence[str],
    config: Path | None,
    labeling: Labeling,
    shuffle: bool,
) -> str:
    """The report. It opens by saying what was run, from the arguments after `results`."""
    names = [_short_name(source) for source in sources]
    facts = {
        "Source": ", ".join(names if len(names) <= 6 else [*names[:5], f"{len(names) - 5} more"]),
        "Order": f"shuffled with seed {labeling.seed}" if shuffle else "as in the source",
        "Labels": spelled_out(labeling.describe()),
        "Settings": _short_name(str(config)) if config else "default",
        "Made with": f"stream-nb {version('stream-nb')}, river {version('river')}",
    }
    measures = results[0].measures
    if measures.positive != NO_CLASS:
        facts["Positive class"] = text_tables.class_name(measures.classes[measures.positive])
    summaries = text_tables.summaries(results, "Measures")
    sections = [*_charts(results)]
    sections += [_section(it.title, "", _table(it, "summary"), wide=True) for it in summaries]
    for result in results:
        sections += _classes(result)
    terms = "".join(_tag("dt", name) + _tag("dd", text) for name, text in facts.items())
    return f"{_HEAD}<dl>{terms}</dl>\n<main>\n{''.join(sections)}</main>\n</html>\n"


def _short_name(path: str) -> str:
    """A file's name without the user's folders. One called `index` keeps its own folder's name."""
    parts = Path(path).parts
    return spelled_out("/".join(parts[-2 if parts[-1:] == ("index",) else -1 :]) or path)


def _charts(results: Sequence[StreamResult]) -> Iterator[str]:
    def chart(title: str, note: str, draw: charts.Chart, wide: bool = False) -> str:
        return _section(title, note, charts.svg(draw, results, wide), wide)

    yield chart(
        f"Accuracy over the last {results[0].horizons.window:,} labels",
        f"{_coverage(results)} Triangles mark drifts: ▼ accuracy fell, ▲ it rose. "
        "Hollow ones are drifts in the recall of a rare class.",
        charts.recent_accuracy,
        wide=True,
    )
    yield chart("Accuracy so far", "Against the two trivial baselines.", charts.accuracy)
    if any(result.roc for result in results):
        yield chart("1-ROCA so far", "Pairs ranked the wrong way round.", charts.ranking_error)
        yield chart("ROC", "On logit axes. A dot marks the decisions made.", charts.roc)
        note = f"{_target(results)} A dot marks the decisions made."
        yield chart("Precision and recall", note, charts.precision_recall)
        note = "The mean of the two recalls, in which a rare class counts for half."
        yield chart("Recent balanced accuracy", note, charts.recent_balanced_accuracy)
    else:
        yield chart("Kappa-temporal so far", "Below 0, the last label wins.", charts.kappa_temporal)
        yield chart("Log loss so far", "Lower is better.", charts.log_loss)
    note = f"Bins of {charts.FEWEST_IN_A_LEVEL} events or more, sized by their share."
    yield chart("Reliability", note, charts.reliability)


def _target(results: Sequence[StreamResult]) -> str:
    labels = (it.measures.classes[c.target] for it in results if (c := it.precision_recall))
    return f"Of {' or '.join(dict.fromkeys(map(text_tables.class_name, labels)))}."


def _coverage(results: Sequence[StreamResult]) -> str:
    if results[0].all_events:
        return "Judged by every label after any warm-up, also those withheld from the model."
    return f"{results[0].served.cumulative.coverage or 0:.1%} of the events have a label."


def _classes(result: StreamResult) -> list[str]:
    """One model's tables, which begin a new row of the page."""
    confusion = text_tables.confusion(result)
    dense = len(confusion.rows) >= _DENSE_FROM
    makers = text_tables.per_class, text_tables.thresholds, text_tables.class_drifts
    others = filter(None, (make(result) for make in makers))
    return [
        '<div class="wide model">',
        _section(confusion.title, "", _table(confusion, "dense" if dense else ""), wide=dense),
        *(_section(table.title, "", _table(table), wide=dense) for table in others),
        "</div>",
    ]


def _section(title: str, note: str, markup: str, wide: bool) -> str:
    opening = '<section class="wide">' if wide else "<section>"
    return f"{opening}{_tag('h2', title)}{_tag('p', note) if note else ''}\n{markup}</section>\n"


def _table(table: TextTable, style: str = "") -> str:
    rows = [_row(cells, shares) for cells, shares in zip_longest(table.rows, table.shares)]
    header = "".join(_breakable(_tag("th", name)) for name in table.header)
    opening = f'<table class="{style}">' if style else "<table>"
    return f"{opening}<thead><tr>{header}</tr></thead><tbody>\n{''.join(rows)}</tbody></table>"


def _breakable(markup: str) -> str:
    """Let a long name of a model break after its dots and around its parameters' names."""
    return re.sub(r"(?<=[a-z_]\.)(?=[A-Za-z])|(?<=\w)(?=\()|(?<=\w=)", "<wbr>", markup)


def _row(cells: Sequence[str], shares: Sequence[float] | None) -> str:
    row = _tag("th", cells[0])
    for text, share in zip_longest(cells[1:], shares or ()):
        shade = f' style="background: rgb(0 114 178 / {share**0.5 / 2:.2f})"' if share else ""
        row += _tag("td", text, shade)
    return f"<tr>{row}</tr>\n"


def _tag(name: str, text: str, attributes: str = "") -> str:
    """All text reaches the page through this function, so that all of it is escaped."""
    return f"<{name}{attributes}>{escape(text)}</{name}>"
