import os
import shutil
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from stream_nb.jit import UncheckedKernel
from tests.support.deployment import Deployment
from tests.support.local_deployment import LocalDeployment
from tests.support.servers.broker import Broker, NoKafkaError, jars

# An array of the wrong type or layout then raises, where a kernel would silently misread it.
UncheckedKernel.check_types = True

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora."""
    if not os.environ.get("STREAM_NB_DATA"):
        pytest.skip("STREAM_NB_DATA does not name a folder of public corpora (docs/testing.md)")
    return Path(os.environ["STREAM_NB_DATA"])


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config):
    """Parallel workers share one broker."""
    if not os.environ.get("KAFKA_BOOTSTRAP"):
        stack = ExitStack()
        config.add_cleanup(stack.close)
        with suppress(NoKafkaError):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            os.environ["KAFKA_BOOTSTRAP"] = stack.enter_context(Broker(folder)).address


@pytest.fixture(scope="session")
def apache_kafka():
    """The means to start a broker, for tests that need one of their own."""
    try:
        jars()
    except NoKafkaError as error:
        pytest.skip(f"no Apache Kafka: {error}")


@pytest.fixture(scope="session")
def kafka(request, tmp_path_factory):
    """The address of a broker that the tests share."""
    if address := os.environ.get("KAFKA_BOOTSTRAP"):
        yield address
        return
    request.getfixturevalue("apache_kafka")
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker.address


@pytest.fixture
def deployment(kafka, tmp_path):
    """A fresh name on that broker, with short time-outs."""
    with Deployment(kafka, tmp_path, kafka__session_seconds=3) as fresh:
        yield fresh
        print(fresh.logs)


@pytest.fixture
def on_sqlite(tmp_path):
    """The same on SQLite, for tests that are not about Kafka."""
    with LocalDeployment(tmp_path) as fresh:
        yield fresh
        print(fresh.logs)


@pytest.fixture(params=["kafka-python", "librdkafka"])
def client(request):
    return request.param


@pytest.fixture(scope="session")
def program():
    """Finds a program that a test needs, or skips the test."""
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return lambda name: shutil.which(name, path=search) or pytest.skip(f"{name} is not installed")


def pytest_collection_modifyitems(items):
    """The tests of the transport mostly wait. Among the last, they would leave the cores idle."""
    items.sort(key=lambda item: item.path.parent.name != "transport")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.items():
        terminalreporter.write_sep("!", f"{count} TESTS DID NOT RUN", red=True, bold=True)
        terminalreporter.write_line(reason)
