"""The product as users run it: real processes under one name, and its topics read from outside."""

import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from stream_nb.cli.app import main
from tests.support.servers.broker import free_port

COMMAND = [sys.executable, "-m", "stream_nb"]


def environment(**settings):
    """Variables from keywords such as `model__kind="mixed"`."""
    return {
        f"STREAM_NB_{key.upper()}": value
        if isinstance(value, str)
        else orjson.dumps(value).decode()
        for key, value in settings.items()
    }


def until(condition, seconds=90, pause=0.05):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(pause)
    return value


class Service:
    """One `stream-nb run` or `stream-nb spamd`."""

    def __init__(self, command, variables, log):
        self.port, self.log_file = free_port(), log
        variables = {**os.environ, **variables, "STREAM_NB_HTTP__PORT": str(self.port)}
        with log.open("wb") as output:
            self.process = subprocess.Popen(command, env=variables, stderr=output, cwd=log.parent)

    @property
    def log(self):
        return self.log_file.read_text()

    def logged(self, start):
        """The last line of the log whose message starts so."""
        lines = (orjson.loads(line) for line in self.log.splitlines() if line.endswith("}"))
        return next((it for it in reversed([*lines]) if it["message"].startswith(start)), None)

    def get(self, path):
        """The status and the body; no status if nothing listens."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=10) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    @property
    def role(self):
        assert self.process.poll() is None, self.log
        return self.get("/readyz")[1].strip()

    def becomes(self, role, seconds=120):
        until(lambda: self.role == role, seconds)
        return self

    def metric(self, name, **labels):
        """The sum of a metric's samples with these labels, or None if there are none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    @property
    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(30)

    def last_words(self):
        """The one line with which it gives up."""
        assert self.process.wait(120) == 1
        assert "Traceback" not in self.log, self.log
        return self.log.splitlines()[-1]


class Deployment:
    def __init__(self, address, folder, **settings):
        self.name, self.folder = f"test-{uuid.uuid4().hex[:12]}", Path(folder)
        self.settings = {"name": self.name, "kafka__bootstrap_servers": address, **settings}
        self.client = {
            "bootstrap.servers": address,
            "log_level": 0,
            "reconnect.backoff.max.ms": 500,
        }
        self.admin = AdminClient(self.client)
        self.services = []

    def start(self, *arguments, command=COMMAND, **settings):
        log = self.folder / f"{self.name}-{len(self.services)}.log"
        variables = environment(**self.settings | settings)
        self.services.append(Service([*command, *(arguments or ["run"])], variables, log))
        return self.services[-1]

    def cli(self, *arguments, stdin=b"", check=True, command=COMMAND, **settings):
        variables = {**os.environ, **environment(**self.settings | settings)}
        command = [*command, *map(str, arguments)]
        done = subprocess.run(command, env=variables, input=stdin, capture_output=True, timeout=200)
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        assert (done.returncode == 0) == check, done.stderr.decode()
        return done

    def call(self, *arguments, stdin=b"", check=True, **settings):
        """As `cli`, but in this process, which spares a start. The command's log is left out."""
        with (
            CliRunner().isolation(stdin, environment(**self.settings | settings)) as (out, err, _),
            patch("sys.argv", ["stream-nb", *map(str, arguments)]),
        ):
            try:
                main()
            except SystemExit as ending:
                code = ending.code
            print(code if isinstance(code, str) else "", end="", file=sys.stderr, flush=True)
            done = subprocess.CompletedProcess(
                arguments, bool(code), out.getvalue(), err.getvalue()
            )
        assert (done.returncode == 0) == check, done.stderr.decode()
        return done

    def inspect(self):
        return orjson.loads(self.call("model", "inspect", "--json").stdout)

    def topic(self, short):
        return f"{self.name}.{short}"

    def create(self, short, partitions=1, **config):
        config = {key.replace("_", "."): str(value) for key, value in config.items()}
        name = self.topic(short)
        self.admin.create_topics([NewTopic(name, partitions, config=config)])[name].result()
        ends = {TopicPartition(name, number): OffsetSpec.latest() for number in range(partitions)}

        def is_served():
            admin = AdminClient(self.client)  # An older one may remember a deleted namesake.
            return not any(future.exception() for future in admin.list_offsets(ends).values())

        until(is_served)

    def delete(self, short):
        name = self.topic(short)
        self.admin.delete_topics([name])[name].result()
        until(lambda: name not in self.admin.list_topics(timeout=10).topics)

    def produce(self, *values, to="events", config=None, **how):
        """Dicts go as JSON. `how` is for each call of `produce`."""
        failures = []
        settings = {**self.client, "enable.idempotence": True, "message.max.bytes": 10**7}
        producer = Producer({**settings, **(config or {})})
        for value in values:
            value = orjson.dumps(value) if isinstance(value, dict) else value
            producer.produce(self.topic(to), value, callback=lambda e, _: failures.append(e), **how)
        assert producer.flush(60) == 0
        assert not any(failures)

    def messages(self, short):
        """Yield every committed record that the topic now holds."""
        name = self.topic(short)
        settings = {"group.id": "reader", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        settings |= {"isolation.level": "read_committed", "fetch.queue.backoff.ms": 10}
        with closing(Consumer({**self.client, **settings})) as consumer:
            unread = set(consumer.list_topics(name, timeout=60).topics[name].partitions)
            consumer.assign([TopicPartition(name, number, OFFSET_BEGINNING) for number in unread])
            while unread:
                message = consumer.poll(60)
                assert message is not None, f"{name} cannot be read"
                if not message.error():
                    yield message
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unread.discard(message.partition())

    def read(self, short="predictions", at_least=0):
        def enough():
            found = [orjson.loads(message.value()) for message in self.messages(short)]
            return len(found) >= at_least and [found]

        return until(enough, pause=0.2)[0]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for service in self.services:
            service.process.kill()
            service.process.wait()

    @property
    def logs(self):
        return "\n".join(f"--- {it.log_file.name}\n{it.log[-3000:]}" for it in self.services)
