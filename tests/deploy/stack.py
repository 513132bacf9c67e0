"""The compose file's services without containers: its settings, on loopback and free ports."""

import os
import re
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import orjson
import yaml

from tests.support.servers.broker import Broker, free_port

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
PROMETHEUS = ROOT / "deploy/prometheus"
DASHBOARDS = [orjson.loads(path.read_bytes()) for path in ROOT.glob("deploy/grafana/*.json")]
PANELS = [panel for it in DASHBOARDS for panel in it["panels"] if panel["type"] != "row"]


def panel(title):
    return next(it for it in PANELS if it["title"] == title)


def filled(expr, model, seconds=600):
    """A query as Grafana would send it for a range so long."""
    values = {"$model": model, "$__rate_interval": "20s", "$__range": f"{seconds * 1000:.0f}ms"}
    return re.sub(r"\$\w+", lambda variable: values[variable[0]], expr)


def on_host(service, path):
    """The file of the checkout that a service sees at a path."""
    for source, target, *_ in (volume.split(":") for volume in SERVICES[service]["volumes"]):
        if Path(path).is_relative_to(target):
            return str(ROOT / source / Path(path).relative_to(target))
    return path


def arguments(service):
    return [on_host(service, word) for word in SERVICES[service]["command"]]


class ComposeBroker(Broker):
    """Set up from the variables by the very class that does so in Apache's image."""

    def __init__(self, folder):
        super().__init__(folder)
        self._ports = {"9092": self.port, "19092": free_port(), "9093": free_port()}

    def variables(self, service):
        def moved(address):
            return f"127.0.0.1:{self._ports[address[1]]}"

        return {
            name: re.sub(r"[\w.]+:(\d+)", moved, str(value)).replace("0.0.0.0", "127.0.0.1")
            for name, value in SERVICES[service]["environment"].items()
        }

    def prepare(self):
        variables = self.variables("kafka") | {"KAFKA_LOG_DIRS": str(self.folder / "data")}
        setup = [*self._java, "kafka.docker.KafkaDockerWrapper", "setup"]
        for name in ("default", "mounted", "final"):
            (self.folder / name).mkdir(parents=True)
            setup += [f"--{name}-configs-dir", self.folder / name]
        for name in ("log4j2.yaml", "tools-log4j2.yaml"):
            (self.folder / "default" / name).write_text("Configuration: {Loggers: {}}")
        subprocess.run(setup, env={"PATH": os.environ["PATH"], **variables}, check=True)
        return [*self._java, "kafka.Kafka", str(self.folder / "final/server.properties")]

    def settings(self, service):
        """A service's variables, as the keywords that `Deployment` takes."""
        variables = self.variables(service).items()
        return {name.removeprefix("STREAM_NB_").lower(): value for name, value in variables}


def feeder_command():
    return [sys.executable, on_host("feeder", SERVICES["feeder"]["entrypoint"][1])]


class Prometheus:
    """With the shipped files, but for a list of targets in place of DNS, and a quicker clock."""

    def __init__(self, program, folder, ports, interval="1s"):
        config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
        config["global"] = dict.fromkeys(config["global"], interval)
        config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
        [job] = config["scrape_configs"]
        del job["dns_sd_configs"]
        job["static_configs"] = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self.address = f"127.0.0.1:{free_port()}"
        options = {
            "config.file": folder / "prometheus.yml",
            "storage.tsdb.path": folder / "tsdb",
            "web.listen-address": self.address,
            "log.level": "warn",
        }
        self._process = subprocess.Popen([program, *(f"--{k}={v}" for k, v in options.items())])

    def ask(self, path, **parameters):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with opener.open(url, timeout=30) as answer:
                return orjson.loads(answer.read())["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read().decode()}") from None

    def value(self, expr):
        found = self.ask("query", query=expr)["result"]
        return float(found[0]["value"][1]) if found else None

    def series(self, target, model, start, end):
        """What a panel's query gives over a range: for each series, its labels and points."""
        query = filled(target["expr"], model, end - start)
        if target.get("instant"):
            found = self.ask("query", query=query, time=end)["result"]
        else:
            found = self.ask("query_range", query=query, start=start, end=end, step=1)["result"]
        return [
            (it["metric"], [(at, float(value)) for at, value in it.get("values") or [it["value"]]])
            for it in found
        ]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()
