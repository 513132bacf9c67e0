"""What can be checked of the shipped files without running them."""

import re
import subprocess
import tomllib
from pathlib import Path

import orjson
import pytest
import yaml

from deploy.grafana.build import files
from deploy.grafana.promql import growth, rate
from stream_nb.config.loader import load_settings
from stream_nb.monitoring.catalogue import FAMILIES, PREFIX
from tests.deploy.stack import DASHBOARDS, PANELS, PROMETHEUS, ROOT, SERVICES, filled, on_host
from tests.support.servers.broker import VERSION

GROUPS = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
ALERTS = [rule for group in GROUPS for rule in group["rules"]]


def run(*command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_committed_dashboards_are_fresh():
    stale = [path.name for path, text in files().items() if path.read_text() != text]
    assert not stale, "run python -m deploy.grafana.build"


def test_every_panel_is_described_and_follows_the_variables():
    for panel in PANELS:
        assert panel["description"] and panel["fieldConfig"]["defaults"]["unit"]
        assert panel["datasource"]["uid"] == "${datasource}"
        assert all("$model" in target["expr"] for target in panel["targets"])


def test_panels_fill_their_rows_without_overlapping():
    for dashboard in DASHBOARDS:
        places = [panel["gridPos"] for panel in dashboard["panels"]]
        cells = [
            (at["y"] + down, at["x"] + across)
            for at in places
            for down in range(at["h"])
            for across in range(at["w"])
        ]
        assert sorted(cells) == [divmod(cell, 24) for cell in range(len(cells))]


def test_queries_name_only_metrics_of_the_catalogue():
    queries = [*(it for panel in PANELS for it in panel["targets"]), *ALERTS]
    named = {name for it in queries for name in re.findall(rf"{PREFIX}(\w+)", it["expr"])}
    assert {re.sub("_(bucket|sum|count)$", "", name) for name in named} <= FAMILIES.keys()


@pytest.mark.parametrize(
    "instances",
    [
        {"a": "9000+50x5 stale", "b": "_x7 9350+50x5"},
        {"a": "9000+50x3 stale _x4 9450+50x3", "b": "_x5 9250+50x2 stale"},
        {"a": "9000+50x5 9250x6", "b": "_x7 9350 stale 9450+50x3"},
    ],
    ids=["a failover", "there and back", "a deposed learner that hangs on"],
)
def test_a_change_of_learner_neither_adds_nor_loses_counts(instances, program, tmp_path):
    name = 'stream_nb_drifts_total{{model="m", instance="{}"}}'
    expected = {
        filled(rate("drifts_total").replace("$__rate_interval", "55s"), "m"): 10,
        filled(growth("drifts_total"), "m"): 600,
    }
    case = {
        "interval": "5s",
        "input_series": [{"series": name.format(at), "values": v} for at, v in instances.items()],
        "promql_expr_test": [
            {"expr": f"round({expr})", "eval_time": "1m", "exp_samples": [{"value": value}]}
            for expr, value in expected.items()
        ],
    }
    (tmp_path / "case.yml").write_text(yaml.safe_dump({"tests": [case]}))
    assert "SUCCESS" in run(program("promtool"), "test", "rules", tmp_path / "case.yml")


def test_promtool_accepts_the_configuration_and_the_alerts_cases(program):
    assert "SUCCESS" in run(program("promtool"), "check", "config", PROMETHEUS / "prometheus.yml")
    assert "SUCCESS" in run(program("promtool"), "test", "rules", PROMETHEUS / "alerts.test.yml")


def test_every_alert_has_a_runbook_entry_and_a_case_in_which_it_fires():
    cases = yaml.safe_load((PROMETHEUS / "alerts.test.yml").read_text())["tests"]
    fired = {it["alertname"] for c in cases for it in c["alert_rule_test"] if "exp_alerts" in it}
    entries = re.findall(r"^## (StreamNb\w+)$", (ROOT / "docs/runbook.md").read_text(), re.M)
    assert fired == set(entries) == {rule["alert"] for rule in ALERTS}
    for rule in ALERTS:
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"


def test_compose_publishes_on_loopback_only_and_mounts_what_exists(program):
    text = run(program("docker-compose"), "--profile", "*", "config", "--format", "json")
    services = orjson.loads(text)["services"].values()
    assert len(services) == len(SERVICES)
    assert {port["host_ip"] for it in services for port in it.get("ports", [])} == {"127.0.0.1"}
    mounts = [volume for it in services for volume in it["volumes"] if volume["type"] == "bind"]
    assert all(Path(mount["source"]).exists() for mount in mounts)


def test_images_are_pinned_and_kafka_is_the_tested_one():
    images = [service["image"] for service in SERVICES.values() if "image" in service]
    images += re.findall(r"^FROM (\S+:\S+)", (ROOT / "Dockerfile").read_text(), re.M)
    assert all(re.search(r":v?\d+\.\d+\.\d+", image) for image in images)
    assert f"apache/kafka:{VERSION}" in images


def test_prometheus_finds_every_process_and_grafana_finds_its_files():
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    [discovery] = config["scrape_configs"][0]["dns_sd_configs"]
    for name in ("learner", "standby", "scorer", "spamd"):
        assert SERVICES[name]["networks"]["default"]["aliases"] == discovery["names"]
        assert SERVICES[name]["environment"]["STREAM_NB_HTTP__PORT"] == discovery["port"]

    def provided(path):
        return yaml.safe_load(Path(on_host("grafana", f"/etc/grafana/{path}")).read_text())

    [source] = provided("provisioning/datasources/prometheus.yml")["datasources"]
    assert source["jsonData"]["timeInterval"] == config["global"]["scrape_interval"]
    [provider] = provided("provisioning/dashboards/stream-nb.yml")["providers"]
    found = {*Path(on_host("grafana", provider["options"]["path"])).rglob("*.json")}
    home = SERVICES["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert Path(on_host("grafana", home)) in found == files().keys()


def test_kustomize_gives_every_pod_probes_limits_and_this_release(program):
    built = yaml.safe_load_all(run(program("kustomize"), "build", "deploy/kubernetes"))
    pods = [it["spec"]["template"]["spec"] for it in built if it["kind"] == "Deployment"]
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert [pod["containers"][0]["args"][-1] for pod in pods] == ["learner", "scorer"]
    for [container] in (pod["containers"] for pod in pods):
        assert container["image"] == f"stream-nb:{version}"
        assert container["readinessProbe"]["httpGet"]["path"] == "/readyz"
        assert container["livenessProbe"]["httpGet"]["path"] == "/healthz"
        assert container["resources"]["limits"]["memory"]
    assert load_settings(ROOT / "deploy/kubernetes/settings.toml", {}).kafka.address == "kafka:9092"
