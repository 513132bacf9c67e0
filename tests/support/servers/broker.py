"""Nodes of Apache Kafka, run from its own jars. As a script, this is `make kafka`."""

import base64
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

VERSION = "4.1.2"
DROPS_MARKERS = "4.4.0"
"""A release with KAFKA-20734, which docs/operations.md describes."""
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stream-nb"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>"""
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


class NoKafkaError(Exception):
    pass


def jars(version=VERSION):
    """The folder of Kafka's jars, which Maven fetches the first time."""
    folder = CACHE / f"kafka-{version}"
    if not shutil.which("java"):
        raise NoKafkaError("Apache Kafka needs Java 17 or later, and there is no `java`")
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _fetch(folder, version)
    return folder


def _fetch(folder, version):
    if not shutil.which("mvn"):
        raise NoKafkaError("Maven fetches Apache Kafka's jars, and there is no `mvn`")
    with tempfile.TemporaryDirectory(dir=CACHE) as work:
        Path(work, "pom.xml").write_text(POM.format(version=version))
        command = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
        fetched = subprocess.run(command, cwd=work, capture_output=True, text=True)
        if fetched.returncode:
            raise NoKafkaError(f"Maven could not fetch Apache Kafka: {fetched.stdout[-500:]}")
        Path(work, "jars").rename(folder)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Broker:
    """`listeners` maps a security protocol to the port of a further listener."""

    def __init__(
        self,
        folder,
        port=None,
        *,
        version=VERSION,
        listeners=None,
        properties=None,
        java=QUICK_START,
    ):
        self.version, self._shared = version, properties or {}
        self.cluster_id = base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode()[:22]
        self.folder, self.port = Path(folder).resolve(), port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        controller = port + 1 if port else free_port()
        ports = {"PLAINTEXT": self.port, **(listeners or {})}
        public = ",".join(f"{name}://127.0.0.1:{number}" for name, number in ports.items())
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{public},CONTROLLER://127.0.0.1:{controller}",
            "advertised.listeners": public,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,"
            + ",".join(f"{name}:{name}" for name in ports),
            "log.dirs": self.folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            **(properties or {}),
        }
        level = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        self._java = ["java", "-Xmx1g", *java, level, "-cp", f"{jars(version)}/*"]
        self.process = None

    def node(self, number, listeners=None):
        """A further broker of this one's cluster, not yet started. This one is the controller."""
        folder, shared = self.folder / f"node-{number}", self._shared
        other = Broker(folder, version=self.version, listeners=listeners, properties=shared)
        other.cluster_id = self.cluster_id
        other.properties |= {
            "process.roles": "broker",
            "node.id": number,
            "controller.quorum.voters": self.properties["controller.quorum.voters"],
            "listeners": other.properties["advertised.listeners"],
        }
        return other

    def prepare(self):
        """Write the settings, format the storage if it is new, and return the command."""
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = self.folder / "server.properties"
        settings.write_text("".join(f"{key}={value}\n" for key, value in self.properties.items()))
        if not Path(self.properties["log.dirs"], "meta.properties").exists():
            tool = ["kafka.tools.StorageTool", "format", "-t", self.cluster_id, "-c", settings]
            subprocess.run([*self._java, *tool], check=True, stdout=subprocess.DEVNULL)
        return [*self._java, "kafka.Kafka", str(settings)]

    def brokers_up(self):
        """The numbers of the nodes that this one takes to be up; none if it does not answer."""
        from confluent_kafka.admin import AdminClient

        settings = {"bootstrap.servers": self.address, "reconnect.backoff.max.ms": 200}
        admin = AdminClient({**settings, "log_level": 0})
        described = admin.describe_cluster(request_timeout=1)
        return [] if described.exception() else sorted(it.id for it in described.result().nodes)

    def start(self):
        command, log = self.prepare(), self.folder / "broker.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            if self.properties["node.id"] in self.brokers_up():
                return self
            time.sleep(0.1)
        self.kill()
        raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-2000:]}")

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()


if __name__ == "__main__":
    try:
        version = os.environ.get("KAFKA_VERSION") or VERSION
        node = Broker(
            os.environ["KAFKA_DIR"], int(os.environ["KAFKA_PORT"]), version=version, java=[]
        )
    except NoKafkaError as error:
        sys.exit(str(error))
    arguments = node.prepare()
    print(f"Apache Kafka {version} is starting at {node.address}. Ctrl-C stops it.", flush=True)
    os.execvp(arguments[0], arguments)
