"""Each mistake stops the service with a remedy. None gives an empty or wrong model."""

import pytest
from confluent_kafka import TopicPartition

from stream_nb.errors import UserError
from stream_nb.runtime.commands.live_model import read_live, write_live
from stream_nb.storage import codec
from stream_nb.storage.migrations import VERSION
from tests.support.streams import settings_with
from tests.support.threaded import Threaded

EVENTS = [{"text": "lunch", "label": "ham"}, {"text": "prize", "label": "spam"}]


@pytest.fixture
def used(deployment):
    """A deployment that has learned two events and is now stopped."""
    deployment.settings["topics__partitions"] = 1
    with Threaded(deployment).becomes("learner") as service:
        deployment.produce(*EVENTS)
        service.has_learned(ham=1, spam=1)
    return deployment


def refusal(deployment, **settings):
    with Threaded(deployment, **settings) as service:
        return service.refusal()


def delete_before(deployment, topic, offset):
    asked = [TopicPartition(deployment.topic(topic), 0, offset)]
    [future] = deployment.admin.delete_records(asked).values()
    future.result()


def rewrite_journal(deployment, change):
    """Put back a journal in which the list of (header, value) has been changed."""
    chunks = [(m.headers(), m.value()) for m in deployment.messages("journal")]
    deployment.delete("journal")
    deployment.create("journal", retention_ms=-1)
    for headers, value in change(chunks):
        deployment.produce(value, to="journal", headers=headers)


def test_a_deleted_journal_is_refused_until_a_backup_is_imported(used):
    settings = settings_with(**used.settings)
    backup = codec.decode(codec.encode(read_live(settings)[0].predictor.classifier.to_state()))
    used.delete("journal")
    message = refusal(used)
    assert "deleted or cut short" in message and "model import" in message
    write_live(settings, backup, replace=False)
    used.produce(EVENTS[0])
    with Threaded(used).has_learned(ham=2, spam=1):
        assert len(used.read(at_least=3)) == 3


@pytest.mark.parametrize("offset", [1, -1], ids=["its snapshot", "all of it"])
def test_a_journal_without_its_beginning_is_refused(used, offset):
    delete_before(used, "journal", offset)
    assert "beginning has been deleted" in refusal(used)


def flipped(value):
    return value[:-20] + bytes([value[-20] ^ 1]) + value[-19:]


def from_the_future(value):
    return value[:4] + (VERSION + 1).to_bytes(2, "little") + value[6:]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda chunks: chunks[:-1], "cut short"),
        (lambda chunks: [chunks[0], *chunks[2:]], "is missing"),
        (lambda chunks: [*chunks[:-1], (chunks[-1][0], flipped(chunks[-1][1]))], "checksum"),
        (lambda chunks: [(it, from_the_future(value)) for it, value in chunks], "upgrade"),
    ],
)
def test_a_damaged_journal_is_refused(used, change, message):
    rewrite_journal(used, change)
    assert message in refusal(used)


def test_a_stray_record_in_a_sound_journal_is_named_and_passed_over(used, caplog):
    used.produce(b"meant for another topic", to="journal")
    with Threaded(used).becomes("learner") as service:
        assert service.examples == {"ham": 1, "spam": 1}
    assert "stream-nb did not write" in caplog.text


def test_a_topic_of_other_data_is_not_taken_for_a_journal(deployment):
    deployment.create("journal", retention_ms=-1)
    deployment.produce(b"someone's data", to="journal")
    assert "not written by stream-nb" in refusal(deployment)


@pytest.mark.parametrize("config", [{}, {"retention_ms": -1, "cleanup_policy": "compact"}])
def test_a_journal_that_kafka_would_eat_is_refused(deployment, config):
    deployment.create("journal", **config)
    assert "set cleanup.policy=delete,retention.ms=-1" in refusal(deployment)


@pytest.mark.parametrize(
    "changed",
    [
        {"features__seed": 1},
        {"model__kind": "multinomial"},
        {"model__params__alpha": 7},
        {"evaluation__window": 10},
    ],
    ids=str,
)
def test_settings_that_do_not_fit_the_stored_model_are_named(used, changed):
    [key] = changed
    assert f"{key.replace('__', '.')} is " in refusal(used, **changed)


def test_input_lost_to_retention_is_refused_until_it_is_given_up(used, client):
    used.settings["kafka__client"] = client
    used.produce(*EVENTS)
    delete_before(used, "events", 3)
    assert "SKIP_LOST_INPUT" in refusal(used)
    with Threaded(used, kafka__skip_lost_input=True).has_learned(ham=1, spam=2):
        assert len(used.read(at_least=3)) == 3


def test_a_recreated_input_topic_is_refused_even_if_it_has_grown_past_the_old_offset(used):
    used.delete("events")
    used.create("events")
    used.produce(*({**event, "text": "new"} for event in EVENTS * 2))
    assert "deleted and made again" in refusal(used)
    with Threaded(used, kafka__skip_lost_input=True).has_learned(ham=3, spam=3):
        pass
    with Threaded(used).becomes("learner"):
        assert len(used.read()) == 6


def test_lost_group_offsets_repeat_nothing(used):
    used.admin.delete_consumer_groups([used.name])[used.name].result()
    used.produce(EVENTS[0])
    with Threaded(used).has_learned(ham=2, spam=1):
        assert len(used.read(at_least=3)) == 3


def test_there_is_nothing_to_inspect_before_the_first_run(deployment):
    with pytest.raises(UserError, match="there is no model"):
        read_live(settings_with(**deployment.settings))
