"""`stream-nb evaluate` run in this process, and small sources for it."""

import contextlib
import io
import json
import random

from stream_nb.cli.app import app


def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        app(["evaluate", *map(str, arguments)], standalone_mode=False)
    return output.getvalue()


def evaluate(*arguments):
    """One result for each model."""
    return [json.loads(line) for line in printed(*arguments, "--json").splitlines()]


def write_lines(path, records):
    lines = [record if isinstance(record, str) else json.dumps(record) for record in records]
    path.write_text("\n".join(lines))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def drifting_rows(count, classes=("up", "down")):
    """Pairs of features and label, from classes that overlap and slowly move."""
    rng = random.Random(0)
    for i in range(count):
        c = rng.randrange(len(classes))
        yield {"a": rng.gauss(c + i / 300, 1), "b": rng.gauss(-c, 2)}, classes[c]


def write_table(path, rows, times=None):
    lines = [f"{x['a']},{x['b']},{y}" for x, y in rows]
    if times:
        return write_lines(path, ["t,a,b,class", *map("{},{}".format, times, lines)])
    return write_lines(path, ["a,b,class", *lines])


def texts(count, classes=("news", "sport")):
    """Events whose words lean towards their class."""
    rng = random.Random(0)
    for i in range(count):
        c = rng.randrange(len(classes))
        words = [f"word{int(rng.gauss(10 * c, 20))}" for _ in range(8)]
        yield {"id": i, "text": " ".join(words), "label": classes[c]}
