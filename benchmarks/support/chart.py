"""The chart of docs/performance.md."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from benchmarks.support.harness import figure

OURS, THEIRS = "#1f6feb", "#9aa4b1"
SHOWN = {
    "run, librdkafka": "stream-nb on librdkafka",
    "run, kafka-python": "stream-nb on kafka-python",
    "the recipe on Quix Streams": "river on Quix Streams",
    "the recipe": "river in a consumer loop",
}


def draw(costs: Mapping[str, Mapping[str, float]], path: str) -> None:
    """One panel of bars for each workload."""
    picture = Figure((9, 2.1), dpi=130, layout="constrained")
    panels = picture.subplots(1, len(costs), sharey=True)
    for axes, (title, found) in zip(panels, costs.items(), strict=True):
        names = [name for name in reversed(SHOWN) if name in found]
        colours = [OURS if name.startswith("run") else THEIRS for name in names]
        bars = axes.barh([SHOWN[n] for n in names], [found[n] for n in names], color=colours)
        axes.bar_label(bars, [f"{figure(found[name])} µs" for name in names], padding=4)
        axes.set_title(f"CPU per labeled {title}, through Kafka", loc="left", fontsize=10)
        axes.margins(x=0.25)
        axes.tick_params(left=False, bottom=False, labelbottom=False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    picture.savefig(path)
