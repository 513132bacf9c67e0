"""`send`, `model` and `demo`, as they are typed."""

import os
import subprocess

import orjson
import pytest

from stream_nb import DiscriminativeNB, MailFeatures, TextFeatures
from stream_nb.runtime.commands.sender import Relabel
from tests.support.deployment import COMMAND
from tests.support.servers.broker import free_port
from tests.support.threaded import Threaded

MAIL = b"From: a@example.org\nSubject: offer\nMessage-ID: <1@example.org>\n\nwin a prize today\n"


def test_a_mistake_is_corrected_and_forgotten_by_the_whole_message(on_sqlite):
    delivered = b"Received: by mx.example.org\r\n" + MAIL.replace(b"\n", b"\r\n")
    with Threaded(on_sqlite) as service:
        on_sqlite.call("send", "--label", "ham", "-", stdin=MAIL)
        service.has_learned(ham=1, spam=0)
        on_sqlite.call("send", "--label", "spam", "-", stdin=delivered)
        service.has_learned(ham=0, spam=1)
        on_sqlite.call("send", "--forget", "-", stdin=delivered)
        service.has_learned(ham=0, spam=0)
    refused = on_sqlite.call("send", "--forget", "-", stdin=MAIL + b"or tomorrow", check=False)
    assert b"1 of 1 record named nothing that is known" in refused.stderr


def test_large_mail_is_sent_and_what_cannot_fit_is_named(deployment, tmp_path):
    large = (MAIL + b"more and more words\n" * 200_000).decode()
    records = [{"mail": large, "label": "ham"}, {"text": large}, {"text": "a", "label": "spam"}]
    lines = b"\n".join([*map(orjson.dumps, records), b"{not json"])
    (tmp_path / "large.jsonl").write_bytes(lines)
    said = deployment.cli("send", tmp_path / "large.jsonl", check=False).stderr.decode()
    assert "Sent 3 records" in said and "record 2" in said
    with Threaded(deployment).has_learned(ham=1, spam=1):
        assert deployment.read("dead-letters", at_least=1)[0]["value"] == "{not json"


@pytest.mark.parametrize(
    ("relabel", "event", "feedback"),
    [
        (Relabel(label=0), {"id": 1, "text": "a", "label": 0}, {"id": 1, "label": 0}),
        (Relabel(unlabeled=True), {"id": 1, "text": "a"}, None),
        (Relabel(forget=True), {"id": 1, "forget": True}, {"id": 1, "forget": True}),
    ],
)
def test_send_can_replace_drop_or_take_back_labels(relabel, event, feedback):
    assert relabel
    assert relabel({"id": 1, "text": "a", "label": "ham"}) == event
    assert relabel({"id": 1, "label": "ham"}) == feedback


def test_a_model_moves_between_library_and_service(deployment, tmp_path):
    features, model, file = MailFeatures(), DiscriminativeNB(), tmp_path / "model.snb"
    for mail, label in ((MAIL, "spam"), (b"Subject: lunch\n\nat noon?", "ham")):
        model.learn_one(features.transform_one(mail), label)
    model.save(file)
    with Threaded(deployment).becomes("learner") as service:
        deployment.produce({"text": "live", "label": "ham"})
        service.has_learned(ham=1, spam=0)
        assert b"--replace" in deployment.call("model", "import", file, check=False).stderr
        assert service.status.restores == 1
        deployment.call("model", "import", file, "--replace")
        service.has_learned(ham=1, spam=1)
        deployment.produce({"id": "probe", "mail": MAIL.decode()})
        [served] = [it["proba"] for it in deployment.read(at_least=2) if it["id"] == "probe"]
    assert served == pytest.approx(model.predict_proba_one(features.transform_one(MAIL)))
    deployment.call("model", "export", tmp_path / "back.snb")
    back = DiscriminativeNB.load(tmp_path / "back.snb")
    assert back.predict_proba_one(features.transform_one(MAIL)) == pytest.approx(served)


def typed(*arguments, **variables):
    command, environment = [*COMMAND, *map(str, arguments)], {**os.environ, **variables}
    return subprocess.run(command, env=environment, input="", capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--config", "absent.toml"], "absent.toml"),
        (["run", "--role", "boss"], "stream-nb run --help"),
        (["send", "absent.mbox"], "absent.mbox"),
        (["send", "-", "--label", "spam", "--forget"], "choose one"),
        (["model", "import", __file__], "not in stream-nb's state format"),
        (["model", "inspect"], "127.0.0.1"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause):
    done = typed(*arguments, STREAM_NB_KAFKA__BOOTSTRAP_SERVERS=f"127.0.0.1:{free_port()}")
    [line] = done.stderr.splitlines()
    assert done.returncode and cause in line and not done.stdout


def test_the_demo_needs_no_broker_and_answers_every_event():
    done = typed("demo", "--json", "--events", 3000)
    summary = orjson.loads(done.stdout)
    assert (summary["sent"], summary["predictions"]) == (3000, 3000)
    assert 0.85 < summary["accuracy"] < 0.995
    assert "synthetic" in done.stderr


@pytest.mark.parametrize("batched", [False, True])
def test_a_model_that_learned_other_features_is_not_imported(on_sqlite, tmp_path, batched):
    pipeline = TextFeatures(seed=7) | DiscriminativeNB()
    if batched:
        pipeline.learn_many(["lunch", "prize"], ["ham", "spam"])
    else:
        pipeline.learn_one("lunch", "ham")
    pipeline["DiscriminativeNB"].save(tmp_path / "saved")
    DiscriminativeNB.load(tmp_path / "saved").save(tmp_path / "again")
    refused = on_sqlite.call("model", "import", tmp_path / "again", check=False)
    assert b"features.seed is 0, but the model was made with 7" in refused.stderr
    on_sqlite.call("model", "import", tmp_path / "again", features__seed=7)


def test_a_model_with_other_parameters_is_not_imported_under_a_running_service(
    deployment, client, tmp_path
):
    DiscriminativeNB(alpha=2).save(tmp_path / "model")
    command = "model", "import", tmp_path / "model", "--replace"
    settings = {"model__params": {"alpha": 2}, "kafka__client": client}
    with Threaded(deployment).becomes("learner"):
        assert b"stop it" in deployment.call(*command, check=False, **settings).stderr
    deployment.call(*command, **settings)
    assert deployment.inspect()["params"]["alpha"] == 2
