"""A team's own tickets and resolutions, routed to 20 queues with settings alone."""

import os
import random

import orjson
from confluent_kafka import Producer

from stream_nb.engine.records.passed_headers import KEY_HEADER
from tests.support.servers.registry import PASSWORD, record_of, registry, serializer
from tests.support.threaded import Threaded

TRACE = ("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
TICKETS = {
    "id": "@key",
    "text": ["ticket.subject", "ticket.description | ticket.body"],
    "features": {"plan": "account.plan", "seats": "account.seats"},
}
RESOLUTIONS = {"id": "ref.ticket", "label": "@header.queue", "user": "agent"}
SCHEMAS = [
    record_of(
        "Opened",
        ticket=record_of("Ticket", subject="string", **{body: ["null", "string"]}),
        account=record_of("Account", plan="string", **more),
    )
    for body, more in [("body", {}), ("description", {"seats": ["null", "int"]})]
]
HALF = 300


def ticket(number):
    """The words tell one of ten subjects, and the plan which of its two queues."""
    rng = random.Random(number)
    subject, plan = rng.randrange(10), rng.choice(["free", "pro"])
    words = " ".join(f"word{rng.choice([subject, rng.randrange(40)])}" for _ in range(12))
    is_later = number >= HALF
    opened = {
        "ticket": {"subject": "Help", "description" if is_later else "body": words},
        "account": {"plan": plan} | ({"seats": rng.randrange(99)} if is_later else {}),
    }
    return opened, f"{plan}-{subject}"


class Team:
    """`writers` make the values of the first and of the second half."""

    def __init__(self, deployment, writers, **table):
        self.deployment, self._writers = deployment, writers
        self._topics = [deployment.topic(short) for short in ("tickets", "resolutions")]
        deployment.create("tickets", 2)
        deployment.create("resolutions")
        deployment.settings |= {
            "input": dict(zip(self._topics, [TICKETS | table, RESOLUTIONS], strict=True)),
            "feedback__cache_megabytes": 0,
        }
        self._producer = Producer(deployment.client)

    def open(self, numbers):
        for n in numbers:
            value = self._writers[n >= HALF](ticket(n)[0])
            self._producer.produce(self._topics[0], value, f"T-{n}", headers=[TRACE, ("x", b"y")])
        self._producer.flush()

    def resolve(self, numbers):
        for n in numbers:
            value = orjson.dumps({"ref": {"ticket": f"T-{n}"}, "agent": n % 7})
            self._producer.produce(self._topics[1], value, headers=[("queue", ticket(n)[1])])
        self._producer.flush()

    def work(self, learner, numbers):
        self.open(numbers)
        learner.has_read(numbers.start + numbers.stop)
        self.resolve(numbers)
        learner.has_read(2 * numbers.stop)

    def work_first_half(self, learner):
        for start in range(0, HALF, 100):
            self.work(learner, range(start, start + 100))

    def assert_routed(self, learner):
        assert (len(learner.examples), sum(learner.examples.values())) == (20, 2 * HALF)
        messages = list(self.deployment.messages("predictions"))
        assert all(it.headers() == [(KEY_HEADER, it.key()), TRACE] for it in messages)
        decided = {it.key().decode(): orjson.loads(it.value())["label"] for it in messages}
        assert len(messages) == len(decided) == 2 * HALF
        assert sum(decided[f"T-{n}"] == ticket(n)[1] for n in range(HALF, 2 * HALF)) > 0.75 * HALF
        assert self.deployment.read("dead-letters") == []


def test_nested_json_through_a_scorer(deployment):
    team = Team(deployment, [orjson.dumps] * 2)
    with Threaded(deployment, "learner") as learner, Threaded(deployment, "scorer") as scorer:
        scorer.becomes("scorer")
        team.work_first_half(learner)
        scorer.wait_for(lambda: scorer.examples == learner.examples)
        team.work(learner, range(HALF, 2 * HALF))
        team.assert_routed(learner)


def test_avro_with_a_new_schema_half_way_and_a_registry_that_is_then_away(deployment, caplog):
    """SCHEMA_REGISTRY names a real registry to use, which is then never away."""
    with registry() as server:
        url, topic = os.environ.get("SCHEMA_REGISTRY") or server.url, deployment.topic("tickets")
        deployment.settings |= {"schema_registry": server.settings | {"url": url}}
        team = Team(deployment, [serializer(url, topic, it) for it in SCHEMAS], format="avro")
        with Threaded(deployment, kafka__client="librdkafka") as learner:
            team.work_first_half(learner)
            server.status = 503
            team.open(range(HALF, 2 * HALF))
            learner.wait_for(lambda: "answers 503" in caplog.text or url != server.url)
        server.status = None
        with Threaded(deployment, kafka__client="librdkafka") as learner:
            learner.has_read(3 * HALF)
            team.resolve(range(HALF, 2 * HALF))
            team.assert_routed(learner.has_read(4 * HALF))
    assert PASSWORD not in caplog.text


def test_a_mapped_topic_is_never_created(deployment):
    theirs = deployment.topic("tickets")
    with Threaded(deployment, input={theirs: TICKETS}) as service:
        assert f"there is no topic {theirs}" in service.refusal()
    assert theirs not in deployment.admin.list_topics(timeout=30).topics
