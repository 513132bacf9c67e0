"""librdkafka's built-in broker, with `stream-nb run` as a process of its own beside it."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import confluent_kafka
import orjson

from stream_nb.config.loader import load_settings
from stream_nb.config.settings import Settings
from stream_nb.errors import UserError

# The built-in broker speaks an older protocol, puts no checksum on its transaction markers, and
# lets each fetch and each rebalance wait out its time.
_CLIENT_SETTINGS = {
    "session_seconds": 3,
    "options": {"api_version": [2, 3]},
    "consumer": {"check_crcs": False, "fetch_max_wait_ms": 10},
}


class DemoCluster(NamedTuple):
    """The running service, its log, and the settings with which to reach its broker."""

    settings: Settings
    service: "subprocess.Popen[bytes]"
    log: IO[bytes]

    def check(self) -> None:
        """If the service has exited, raise the last line of its log."""
        if self.service.poll() is not None:
            self.log.seek(0)
            lines = self.log.read().decode(errors="replace").splitlines() or ["the service died"]
            raise UserError(lines[-1].removeprefix("stream-nb: "))


@contextmanager
def start_cluster(config: Path | None, overrides: dict[str, str]) -> Iterator[DemoCluster]:
    """Start a broker and the service. The settings `data_dir`, `kafka` and `http` are ignored."""
    options = {"test.mock.num.brokers": 1, "logger": logging.getLogger("kafka"), "log_level": 0}
    host = confluent_kafka.Producer(options)
    [broker] = host.list_topics(timeout=10).brokers.values()
    kafka = {"bootstrap_servers": f"{broker.host}:{broker.port}", **_CLIENT_SETTINGS}
    replaced = ("STREAM_NB_KAFKA", "STREAM_NB_HTTP")
    variables = {
        **overrides,
        **{name: value for name, value in os.environ.items() if not name.startswith(replaced)},
        "STREAM_NB_KAFKA": orjson.dumps(kafka).decode(),
        "STREAM_NB_DATA_DIR": "",
        "STREAM_NB_HTTP": '{"port": 0}',
        "STREAM_NB_TOPICS__MANAGE": "false",
    }
    settings = load_settings(config, variables)
    for topic in settings.topics.everything:
        host.list_topics(topic, timeout=10)  # This broker creates a topic when asked about it.
    command = [sys.executable, "-m", "stream_nb", "run"]
    if config:
        command += ["--config", str(config)]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # This lets `finally` run.
    with tempfile.TemporaryFile() as log:
        service = subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL, stderr=log)
        try:
            yield DemoCluster(settings, service, log)
        finally:
            service.kill()
            service.wait()
