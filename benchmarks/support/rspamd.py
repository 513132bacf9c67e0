"""A private rspamd with its Bayes classifier alone, as a milter on loopback.

It loads no module and no rule, so it has nothing to look up. Its name server is a socket of ours,
which shows that it asks nothing.
"""

import select
import shutil
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import psutil

from tests.support.deployment import until
from tests.support.servers.broker import free_port
from tests.support.servers.mail_servers import server_folder

_CONFIG = """\
options {{
  pidfile = "{folder}/pid"; tempdir = "{folder}"; hs_cache_dir = "{folder}";
  filters = ""; disable_monitoring = true;
  classify_headers = ["User-Agent", "X-Mailer", "Content-Type", "X-MimeOLE"];
  url_tld = "${{SHAREDIR}}/effective_tld_names.dat";
  dns {{ nameserver = ["127.0.0.1:{dns}"]; }}
}}
logging {{ type = "file"; filename = "{folder}/log"; level = "error"; }}
actions {{ add_header = 3; reject = 100; }}
group "statistics" {{ symbols {{ BAYES_SPAM {{ weight = 5.1; }} BAYES_HAM {{ weight = -3; }} }} }}
classifier "bayes" {{
  tokenizer {{ name = "osb"; }}
  backend = "redis"; servers = "127.0.0.1:{redis}"; new_schema = true;
  cache {{ }}
  min_tokens = 11; min_learns = 20;
  statfile {{ symbol = "BAYES_HAM"; spam = false; }}
  statfile {{ symbol = "BAYES_SPAM"; spam = true; }}
}}
worker "controller" {{ bind_socket = "127.0.0.1:{controller}"; secure_ip = "127.0.0.1"; }}
worker "rspamd_proxy" {{
  bind_socket = "127.0.0.1:{milter}"; milter = yes; count = 1;
  upstream "local" {{ default = yes; self_scan = yes; }}
}}
"""


def is_installed() -> bool:
    return bool(shutil.which("rspamd") and shutil.which("redis-server"))


@contextmanager
def trained_rspamd(events: Sequence[dict]) -> Iterator[tuple[dict[str, list[psutil.Process]], int]]:
    """The processes of rspamd and of Redis, which holds its counts; and the milter's port."""
    with ExitStack() as stack:
        folder = stack.enter_context(server_folder())
        folder.chmod(0o777)
        dns = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        dns.bind(("127.0.0.1", 0))
        ports = {name: free_port() for name in ("redis", "controller", "milter")}
        config = _CONFIG.format(folder=folder, dns=dns.getsockname()[1], **ports)
        (folder / "rspamd.conf").write_text(config)
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(ports["redis"]), "--save", ""]
        rspamd = ["rspamd", "-f", "-u", "nobody", "-g", "nogroup", "-c", folder / "rspamd.conf"]
        rspamd += [f"--var={name}={folder}" for name in ("DBDIR", "RUNDIR", "LOCAL_CONFDIR")]
        store = stack.enter_context(_running(redis, ports["redis"]))
        main = stack.enter_context(_running(rspamd, ports["controller"]))
        for event in events:
            with closing(HTTPConnection("127.0.0.1", ports["controller"], timeout=60)) as client:
                client.request("POST", f"/learn{event['label']}", event["mail"])
                client.getresponse().read()
        yield {"rspamd": [main, *main.children()], "Redis": [store]}, ports["milter"]
        assert not select.select([dns], [], [], 0)[0], "rspamd has looked something up"


@contextmanager
def _running(command: Sequence, port: int) -> Iterator[psutil.Process]:
    def is_listening() -> bool:
        assert process.poll() is None, f"{command[0]} has stopped"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            until(is_listening)
            yield process
        finally:
            process.terminate()
