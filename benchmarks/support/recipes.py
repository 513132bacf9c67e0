"""What the service is measured against on Kafka: `python recipes.py KIND BROKER NAME`.

Quix Streams runs in an environment of its own, so nothing here imports stream_nb.
"""

import email
import sys

import orjson


def mail_text(raw: bytes) -> str:
    """The header and text parts of a message, by the standard library's parser."""
    message = email.message_from_bytes(raw)
    pieces = [f"{name}: {value}" for name, value in message.items()]
    for part in message.walk():
        if part.get_content_maintype() == "text":
            payload = part.get_payload(decode=True)
            try:
                pieces.append(payload.decode(part.get_content_charset("latin-1"), "replace"))
            except (LookupError, ValueError):
                pieces.append(payload.decode("latin-1"))
    return "\n".join(pieces)


def river_step():
    """A function that tests, then trains, river's multinomial model on one event."""
    from base64 import b64decode

    from river import feature_extraction, metrics, naive_bayes

    words, model = feature_extraction.BagOfWords(), naive_bayes.MultinomialNB()
    accuracy = metrics.Accuracy()

    def step(event: dict) -> dict:
        text = event.get("text")
        if text is None:
            raw = event["mail"].encode() if "mail" in event else b64decode(event["mail_base64"])
            text = mail_text(raw)
        x = words.transform_one(text)
        proba = model.predict_proba_one(x)
        decided = max(proba, key=proba.get, default=None)
        if event.get("label") is not None:
            accuracy.update(event["label"], decided)
            model.learn_one(x, event["label"])
        named = {str(label): float(p) for label, p in proba.items()}
        return {"id": event["id"], "label": decided, "proba": named}

    return step


def recipe(broker: str, name: str) -> None:
    """kafka-python with its defaults, one record at a time, no transactions."""
    from kafka import KafkaConsumer, KafkaProducer

    step, producer = river_step(), KafkaProducer(bootstrap_servers=broker)
    options = {"bootstrap_servers": broker, "group_id": name, "auto_offset_reset": "earliest"}
    for record in KafkaConsumer(f"{name}.events", **options):
        prediction = step(orjson.loads(record.value))
        producer.send(f"{name}.predictions", orjson.dumps(prediction), prediction["id"].encode())


def quix(broker: str, name: str) -> None:
    """The same model on Quix Streams, with exactly-once output."""
    from quixstreams import Application

    app = Application(
        broker,
        consumer_group=name,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=0.5,
        loglevel="WARNING",
    )
    events = app.dataframe(app.topic(f"{name}.events"))
    events.apply(river_step()).to_topic(app.topic(f"{name}.predictions"))
    app.run()


def floor(broker: str, name: str) -> None:
    """Consume, parse and produce on kafka-python, tuned, with no model and no transactions."""
    from kafka import KafkaConsumer, KafkaProducer

    shared = {"bootstrap_servers": broker, "metrics_enabled": False}
    producer = KafkaProducer(**shared, linger_ms=50, batch_size=1 << 18)
    consumer = KafkaConsumer(f"{name}.events", **shared, auto_offset_reset="earliest")
    while True:
        for records in consumer.poll(500, 2000).values():
            for record in records:
                key = orjson.loads(record.value)["id"]
                value = orjson.dumps({"id": key, "label": "ham", "proba": {"ham": 1, "spam": 0}})
                producer.send(f"{name}.predictions", value, key.encode(), None, record.partition)


if __name__ == "__main__":
    {"recipe": recipe, "quix": quix, "floor": floor}[sys.argv[1]](*sys.argv[2:])
