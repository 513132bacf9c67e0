"""The panels of Model quality that show the models side by side."""

from deploy.grafana.panels import SHARE, Panel, amounts, graph, stacked
from deploy.grafana.promql import if_representative, now, series

_OWN = (
    "Of each model's own predictions, over its last evaluation.window labels. "
    "stream-nb model compare says whether a gap is more than chance."
)


def side_by_side() -> list[Panel]:
    serving = {"{{candidate}}": now("serving", by="candidate")}
    return [
        graph("Accuracy by model", _OWN, _lines("accuracy"), SHARE, width=12).max(1),
        amounts("Log loss by model", f"Lower is better. {_OWN}", _lines("log_loss"), "none", 12),
        amounts("False alarms by model", _OWN, _lines("false_positive_rate"), SHARE),
        amounts("Misses by model", _OWN, _lines("false_negative_rate"), SHARE),
        stacked(amounts("Serving", "The model whose predictions are published.", serving, "none")),
    ]


def _lines(measure: str) -> dict[str, str]:
    window = series(f"candidate_{measure}", 'horizon="window"')
    mean = f"avg by (candidate) (avg_over_time({window}[$__rate_interval]))"
    return {"{{candidate}}": if_representative(mean)}
