"""TLS, SCRAM, OAuth and the documented ACLs, on a broker of their own."""

import subprocess
import time

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from stream_nb.errors import UserError
from stream_nb.runtime.preflight.findings import FAILED, OK
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.failures import TransportError
from tests.support.checking import checked
from tests.support.deployment import Deployment
from tests.support.servers.broker import Broker, free_port
from tests.support.servers.oauth import CLIENT_SECRET, token_endpoint
from tests.support.streams import settings_with
from tests.support.threaded import Threaded

PASSWORD = "correct-horse-battery"
ACLS = {
    "topic": ["read", "write", "create", "describe_configs", "delete"],
    "group": ["read"],
    "transactional_id": ["write"],
}


@pytest.fixture(scope="module")
def secured(apache_kafka, program, tmp_path_factory):
    """The broker, whose plain listener is for the test, and the settings for its other one."""
    folder, port = tmp_path_factory.mktemp("secured"), free_port()
    key, certificate, both = (folder / name for name in ("key.pem", "cert.pem", "both.pem"))
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-days",
        "2",
        "-subj",
        "/CN=broker",
        "-addext",
    ]
    files = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request, *files], check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    oauth = (
        "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";'
    )
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "sasl.enabled.mechanisms": "SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": oauth,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with Broker(folder, listeners={"SASL_SSL": port}, properties=properties) as broker:
        admin = AdminClient({"bootstrap.servers": broker.address})
        how = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        user = UserScramCredentialUpsertion("filter", how, PASSWORD.encode())
        grants = [
            AclBinding(kind, "test-", "prefixed", "User:filter", "*", operation, "allow")
            for kind, operations in ACLS.items()
            for operation in operations
        ]
        grants += [
            AclBinding(kind, "bare-", "prefixed", "User:filter", "*", operation, "allow")
            for kind, operations in ACLS.items()
            for operation in {*operations} & {"read", "write"}
        ]
        done = admin.alter_user_scram_credentials([user]) | admin.create_acls(grants)
        assert [future.exception() for future in done.values()] == [None] * len(done)
        yield (
            broker,
            {
                "kafka__bootstrap_servers": f"127.0.0.1:{port}",
                "kafka__security_protocol": "SASL_SSL",
                "kafka__ssl_cafile": str(certificate),
                "kafka__sasl_mechanism": "SCRAM-SHA-512",
                "kafka__sasl_username": "filter",
                "kafka__sasl_password": PASSWORD,
            },
        )


@pytest.fixture
def deployment(secured, client, tmp_path):
    broker, settings = secured
    with Deployment(broker.address, tmp_path, kafka__client=client, **settings) as fresh:
        yield fresh
        print(fresh.logs)


def test_the_service_works_over_tls_and_scram_and_logs_no_secret(deployment):
    service = deployment.start(log__level="debug").becomes("learner")
    deployment.cli("send", "-", stdin=b'{"id": 1, "text": "confidential", "label": "ham"}\n')
    assert [prediction["id"] for prediction in deployment.read(at_least=1)] == [1]
    assert service.stop() == 0
    assert PASSWORD not in service.log and "confidential" not in service.log
    deployment.produce({"id": 1, "label": "spam"}, to="labels")
    with Threaded(deployment, "learner") as learner, Threaded(deployment, "scorer") as scorer:
        learner.has_learned(ham=0, spam=1)
        scorer.becomes("scorer")


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        ({"kafka__sasl_password": "wrong-horse"}, "check kafka.sasl_username"),
        ({"kafka__ssl_cafile": None}, "check kafka.ssl_cafile"),
        ({"kafka__security_protocol": "PLAINTEXT"}, "kafka.security_protocol"),
    ],
)
def test_a_refused_connection_says_what_to_check(deployment, mistake, remedy):
    given = {key: it for key, it in (deployment.settings | mistake).items() if it is not None}
    with pytest.raises((UserError, TransportError), match=remedy) as refusal:
        Cluster(settings_with(**given).kafka)
    assert "horse" not in str(refusal.value)


def test_a_missing_acl_is_named(deployment):
    with Threaded(deployment, name="not-granted") as service:
        assert "grant the ACLs" in service.refusal()


def test_check_passes_with_the_documented_acls(deployment):
    found = checked(deployment.settings)
    assert (found[FAILED], "they allow all" in found[OK]) == ("", True)
    assert PASSWORD not in str(found)


@pytest.mark.parametrize("client", ["kafka-python"])
def test_check_names_each_acl_that_is_missing(deployment):
    name = deployment.name.replace("test-", "bare-")
    failed = checked(deployment.settings, name=name, input={"theirs": {"text": "t"}})[FAILED]
    assert f"grant DescribeConfigs, Delete on topic {name}.journal" in failed
    assert f"{name}.events cannot be created" in failed
    assert "grant Read on topic theirs" in failed
    assert "transactional id" not in failed
    failed = checked(deployment.settings, name="not-granted")[FAILED]
    assert "grant Write on transactional id not-granted.learner" in failed
    assert "grant Read on group not-granted" in failed


def test_a_journal_whose_retention_cannot_be_seen_is_named(deployment, caplog):
    deployment.settings["name"] = deployment.name = deployment.name.replace("test-", "bare-")
    for short in ("events", "labels", "predictions", "dead-letters", "journal", "handoff"):
        deployment.create(short)
    with Threaded(deployment, topics__manage=False).becomes("learner"):
        assert f"Cannot check the retention of {deployment.topic('journal')}" in caplog.text


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-256", "SCRAM-SHA-1", "GSSAPI", "OAUTHBEARER"])
def test_a_mechanism_that_cannot_work_stops_the_service(deployment, mechanism):
    with Threaded(deployment, kafka__sasl_mechanism=mechanism) as service:
        assert isinstance(service.outcome.exception(30), UserError)
        assert "sasl_" in service.refusal()


@pytest.mark.parametrize("client", ["librdkafka"])
def test_a_login_in_librdkafka_s_own_options_works_and_says_what_it_costs(deployment, caplog):
    password = deployment.settings["kafka__sasl_password"]
    login = {"kafka__sasl_password": "stale", "kafka__options": {"sasl.password": password}}
    with Threaded(deployment, **login).becomes("learner"):
        assert "Cannot guard against KAFKA-20734" in caplog.text


@pytest.fixture
def endpoint(deployment):
    with token_endpoint() as server:
        deployment.settings |= {
            "kafka__sasl_mechanism": "OAUTHBEARER",
            "kafka__sasl_password": CLIENT_SECRET,
            "kafka__sasl_oauth_token_url": server.url,
            "kafka__sasl_oauth_scope": "kafka",
            "kafka__sasl_oauth_extensions": {"logicalCluster": "one"},
        }
        yield server


def test_the_service_works_with_oauth_and_logs_no_secret(deployment, endpoint):
    service = deployment.start(log__level="debug").becomes("learner")
    deployment.cli("send", "-", stdin=b'{"id": 1, "text": "lunch", "label": "ham"}\n')
    assert [prediction["id"] for prediction in deployment.read(at_least=1)] == [1]
    assert service.stop() == 0
    assert endpoint.tokens
    assert not any(secret in service.log for secret in [CLIENT_SECRET, *endpoint.tokens])


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        ({"kafka__sasl_password": "wrong-horse"}, "invalid_client"),
        ({"kafka__sasl_oauth_scope": "other"}, "insufficient_scope"),
    ],
)
def test_a_refused_oauth_login_says_why(deployment, endpoint, mistake, reason):
    with pytest.raises(UserError, match=reason):
        Cluster(settings_with(**deployment.settings | mistake).kafka)


def test_a_token_endpoint_that_is_out_of_order_is_waited_for(deployment, endpoint, caplog):
    endpoint.is_out_of_order = True
    with Threaded(deployment) as service:
        service.wait_for(lambda: "503" in caplog.text)
        endpoint.is_out_of_order = False
        service.becomes("learner")


def test_a_client_that_has_outlived_its_token_gets_another(deployment, endpoint):
    endpoint.lifetime = 4
    with Cluster(settings_with(**deployment.settings).kafka) as cluster:
        time.sleep(endpoint.lifetime)
        cluster.producer(deployment.name).fence()
    assert len(set(endpoint.tokens)) > 1
