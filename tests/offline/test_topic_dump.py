"""`evaluate --input` reads a dump of a topic as the service would read the topic."""

import json

import pytest

from stream_nb.errors import UserError
from tests.support.evaluating import evaluate, texts, write_lines

EVENTS = list(texts(120))
SETTINGS = """
[model]
kind = "multinomial"
[input.posts]
format = "{format}"
id = "@key | post.n"
text = "post.body"
label = "tags.0"
[input.verdicts]
id = "@key"
label = "@header.is"
"""


@pytest.fixture
def run(tmp_path):
    def run(lines, *options, format="json", name="dump.jsonl"):
        (tmp_path / "s.toml").write_text(SETTINGS.format(format=format))
        dump = write_lines(tmp_path / name, lines)
        [result] = evaluate(dump, "--config", tmp_path / "s.toml", *options)
        return result["events"], result["accuracy"], result["rejected"]

    return run


def theirs(event):
    return {"post": {"n": event["id"], "body": event["text"]}, "tags": [event["label"]]}


def enveloped(topic, event, payload, **more):
    place = {"topic": topic, "partition": 0, "offset": 0, "ts": 1000 * event["id"]}
    return {**place, "key": str(event["id"]), "payload": payload, **more}


@pytest.mark.parametrize("options", [[], ["--delay", 7], ["--shuffle"]])
def test_values_give_the_result_of_our_own_records(run, options):
    assert run(map(theirs, EVENTS), "--input", "posts", *options) == run(EVENTS, *options)


def test_the_records_of_two_topics_as_kcat_writes_them(run, caplog):
    lines = []
    for event in EVENTS:
        lines.append(enveloped("posts", event, json.dumps({"post": {"body": event["text"]}})))
        lines.append(enveloped("verdicts", event, None, headers=["is", event["label"]]))
    assert run(lines, "--input", "posts") == run(EVENTS)
    assert "order of time" not in caplog.text
    run(lines[::2] + lines[1::2], "--input", "posts")
    assert caplog.text.count("not in the order of time") == 1


def test_avro_as_json_with_its_unions(run):
    lines = [
        {"post": {"forum.Post": {"body": {"string": it["text"]}}}, "tags": [it["label"]]}
        for it in EVENTS
    ]
    assert run(lines, "--input", "posts", format="avro") == run(EVENTS)


def test_a_rejected_line_is_counted_and_its_path_is_named(run, caplog):
    lines = [*map(theirs, EVENTS), {"post": {"body": 7}}, {"text": "in our own fields"}, "{"]
    assert run(lines, "--input", "posts")[::2] == (120, 3)
    assert "record 121: post.body is a number" in caplog.text


def test_mistakes(run):
    with pytest.raises(UserError, match="name one of posts, verdicts"):
        run(EVENTS, "--input", "post")
    with pytest.raises(UserError, match=r"no payload at post\.body"):
        run([{"body": "a"}], "--input", "posts")
    with pytest.raises(UserError, match="is for JSON Lines"):
        run(["a,label", "1,x", "2,y"], "--input", "posts", name="dump.csv")
