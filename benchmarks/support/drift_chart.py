"""The README's chart of accuracy against CPU on drifting streams."""

from statistics import geometric_mean, mean

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from benchmarks.support.chart import OURS

THEIRS = "#57606a"
OUR_NAMES = {"adaptive": "AdaptiveNB", "mixed": "MixedNB"}


def draw(prompt, late, cost, delay, path):
    """Each learner has a full dot for prompt labels, joined to a hollow one for late labels."""
    picture = Figure((9, 3.8), dpi=130, layout="constrained")
    axes = picture.subplots()
    for name in prompt:
        colour, x = OURS if name in OUR_NAMES else THEIRS, geometric_mean(cost[name])
        high, low = mean(prompt[name]), mean(late[name])
        axes.plot([x, x], [high, low], color=colour, linewidth=1)
        for y, face in (high, colour), (low, "white"):
            axes.plot(x, y, "o", color=colour, markerfacecolor=face, markersize=7)
            _label(axes, f"{y:.1f}", x, y, (7, -3), color=colour)
        _label(axes, OUR_NAMES.get(name, name), x, high, (0, 9), color=colour, ha="center")
    keys = [Line2D([], [], color=THEIRS, marker="o", ls="", mfc=it) for it in (THEIRS, "white")]
    axes.legend(
        keys, ["every label at once", f"labels {delay} rows late"], frameon=False, loc="lower right"
    )
    axes.set_title("Mean accuracy over seven drifting streams, %", loc="left", fontsize=10)
    axes.set(xscale="log", xlabel="CPU a row, µs (geometric mean)", ylim=(50, 100))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_locator=NullLocator())
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    picture.savefig(path)


def _label(axes, text, x, y, offset, **style):
    axes.annotate(text, (x, y), offset, textcoords="offset points", fontsize=9, **style)
