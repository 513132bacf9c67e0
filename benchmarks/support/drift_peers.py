"""MOA's and river's learners for drifting streams, with their defaults.

MOA is under the GPL, and is only run as a program. Maven fetches it on first use.
"""

import csv
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from river import forest

MOA = "nz.ac.waikato.cms.moa:moa:2024.07.0"
SIZE_AGENT = "com.github.fracpete:sizeofag:1.1.0"
MOA_LEARNERS = {
    "MOA forest of 10": "meta.AdaptiveRandomForest -s 10",
    "MOA SAM-kNN": "lazy.SAMkNN",
}
RIVER_FOREST = "river forest of 10"


def read(path):
    """The examples and labels of a table of numbers."""
    with path.open() as file:
        header, *rows = csv.reader(file)
    return [(dict(zip(header, map(float, row[:-1]), strict=False)), row[-1]) for row in rows]


@cache
def _jars():
    folder = tempfile.TemporaryDirectory()
    for artifact in MOA, SIZE_AGENT:
        options = f"-Dartifact={artifact}", f"-DoutputDirectory={folder.name}"
        subprocess.run(["mvn", "-q", "dependency:copy", *options], check=True, capture_output=True)
    return folder


def _write_arff(pairs, path):
    lines = ["@relation stream", *(f"@attribute {name} numeric" for name in pairs[0][0])]
    lines += [f"@attribute class {{{','.join(sorted({y for _, y in pairs}))}}}", "@data"]
    lines += [",".join([*map(str, x.values()), y]) for x, y in pairs]
    path.write_text("\n".join(lines) + "\n")


def moa(learner, pairs, delay):
    """Accuracy in per cent, and microseconds a row by MOA's own clock, which omits its start-up."""
    with tempfile.TemporaryDirectory() as folder:
        arff = Path(folder, "stream.arff")
        _write_arff(pairs, arff)
        task = f"EvaluatePrequentialDelayed -k {delay} -p 0" if delay else "EvaluatePrequential"
        task += f" -l ({learner}) -s (ArffFileStream -f {arff}) -f {len(pairs)}"
        task += " -e BasicClassificationPerformanceEvaluator"
        command = ["java", "-XX:+UseSerialGC", "-cp", f"{_jars().name}/*", "moa.DoTask", task]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    last = list(csv.DictReader(line for line in printed.splitlines() if "," in line))[-1]
    seconds = float(last["evaluation time (cpu seconds)"])
    return float(last["classifications correct (percent)"]), seconds / len(pairs) * 1e6


def river_forest(pairs, delay):
    """Accuracy, microseconds a row, and accuracy had each label come `delay` rows late."""
    model, hits, late_hits, seconds = forest.ARFClassifier(seed=0), 0, 0, 0.0
    for i, (x, y) in enumerate(pairs):
        if i + delay < len(pairs):
            late_hits += model.predict_one(pairs[i + delay][0]) == pairs[i + delay][1]
        start = time.process_time()
        hits += model.predict_one(x) == y
        model.learn_one(x, y)
        seconds += time.process_time() - start
    late = 100 * late_hits / (len(pairs) - delay)
    return 100 * hits / len(pairs), seconds / len(pairs) * 1e6, late
