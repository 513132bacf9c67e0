"""Private instances of Postfix and Dovecot, which listen on loopback and deliver only locally.

Each keeps its configuration, queue and mail in a folder of its own, and changes nothing in /etc.
Configure an instance first, then start it with `with`. Both servers must be started by root.
"""

import imaplib
import os
import shutil
import smtplib
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.deployment import until
from tests.support.servers.broker import free_port

DOMAINS = ("example.test", "other.test")
ACCOUNTS = "host.test"
"""The domain of system accounts. Those of `DOMAINS` are virtual mailboxes."""
PASSWORD = "password"
"""Dovecot accepts any user name with this password."""

_POSTFIX_SERVICES = """\
smtp      inet       n - n - -   smtpd
pickup    unix       n - n 1 1   pickup
cleanup   unix       n - n - 0   cleanup
qmgr      unix       n - n 300 1 qmgr
rewrite   unix       - - n - -   trivial-rewrite
bounce    unix       - - n - 0   bounce
defer     unix       - - n - 0   bounce
trace     unix       - - n - 0   bounce
flush     unix       n - n - 0   flush
proxymap  unix       - - n - -   proxymap
showq     unix       n - n - -   showq
error     unix       - - n - -   error
retry     unix       - - n - -   error
local     unix       - n n - -   local
lmtp      unix       - - n - -   lmtp
anvil     unix       - - n - 1   anvil
scache    unix       - - n - 1   scache
postlog   unix-dgram n - n - 1   postlogd
"""
"""There is no SMTP client among them, so no mail can leave."""
_QUEUES = ("maildrop", "incoming", "active", "deferred", "hold")
_BACKDATE = 'touch -d yesterday "$MAIL_CONFIG"/*.cf'
"""Each program of Postfix waits a second or two for a file that has just been changed."""


@contextmanager
def server_folder():
    """A temporary folder that the servers' own users can enter, as they cannot `tmp_path`."""
    with tempfile.TemporaryDirectory(prefix="mail-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


class _Server:
    def __init__(self, folder):
        self.folder, self.log_file = folder, folder / "log"
        self.config = folder / "config"
        self.config.mkdir(parents=True)
        self.log_file.touch()

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def _start(self, command, port):
        with self.log_file.open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, process_group=0)
        try:
            until(lambda: self._is_listening(port), 30)
        except BaseException:
            self.__exit__()
            raise
        return self

    def _is_listening(self, port):
        assert self._process.poll() is None, self.log
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def __exit__(self, *error):
        self._process.terminate()
        self._process.wait(30)


_DOVECOT_RELEASES = {
    "2.3": """\
mail_location = maildir:~/Maildir
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={homes}/%n allow_all_users=yes
}}
""",
    "2.4": """\
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = maildir
mail_path = ~/Maildir
passdb static {{
  password = {password}
}}
userdb static {{
  allow_all_users = yes
  fields {{
    uid = nobody
    gid = nogroup
    home = {homes}/%{{user | username}}
  }}
}}
""",
}


class Dovecot(_Server):
    """LMTP and IMAP over one Maildir for each local part. It reads every `config/conf.d/*.conf`.

    It is whichever release is installed, and also checks the logins of Postfix's clients.
    """

    def __init__(self, program, folder):
        super().__init__(folder)
        self._program, self._homes = program("dovecot"), folder / "homes"
        self.release = subprocess.check_output([self._program, "--version"], text=True)[:3]
        self.lmtp_port, self.imap_port, self.auth_port = free_port(), free_port(), free_port()
        self._homes.mkdir()
        shutil.chown(self._homes, "nobody")
        (self.config / "conf.d").mkdir()
        (self.config / "dovecot.conf").write_text(f"""\
{_DOVECOT_RELEASES[self.release].format(password=PASSWORD, homes=self._homes)}
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {self.log_file}
hostname = mx.example.test
listen = 127.0.0.1
protocols = imap lmtp
ssl = no
mail_fsync = never
namespace inbox {{
  inbox = yes
  mailbox Wastebasket {{
    special_use = \\Trash
    auto = create
  }}
}}
service auth {{
  inet_listener postfix {{
    port = {self.auth_port}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {self.lmtp_port}
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {self.imap_port}
  }}
}}
!include_try conf.d/*.conf
""")

    def __enter__(self):
        command = [self._program, "-F", "-c", self.config / "dovecot.conf"]
        return self._start(command, self.lmtp_port)

    def move(self, login, source, target):
        """Move all that a mailbox holds, as a mail client does."""
        with imaplib.IMAP4("127.0.0.1", self.imap_port, timeout=30) as client:
            client.login(login, PASSWORD)
            client.create(f'"{target}"')
            assert client.select(f'"{source}"')[1] != [b"0"]
            assert client.uid("MOVE", "1:*", f'"{target}"')[0] == "OK", self.log

    def take_mail(self):
        """Remove all stored messages, and return them as (user, mailbox, message)."""
        found = []
        for path in sorted(self._homes.glob("*/Maildir/**/*")):
            if path.parent.name in ("new", "cur"):
                user, _, *mailbox, _, _ = path.relative_to(self._homes).parts
                found.append((user, "".join(mailbox)[1:] or "INBOX", path.read_bytes()))
                path.unlink()
        return found


class Postfix(_Server):
    """Takes mail for `DOMAINS` as from a remote client, and hands it to an LMTP port."""

    def __init__(self, program, folder, lmtp_port):
        super().__init__(folder)
        self._program, self._queue = program, folder / "queue"
        self.port = free_port()
        self._queue.mkdir()
        (self.config / "master.cf").write_text(_POSTFIX_SERVICES)
        (self.config / "main.cf").write_text(f"""\
compatibility_level = 3.6
queue_directory = {self._queue}
data_directory = {self._queue}/private
maillog_file = {self.log_file}
maillog_file_prefixes = {folder}
myhostname = mx.example.test
myorigin = example.test
mydestination = {ACCOUNTS}
local_recipient_maps =
mailbox_transport = $virtual_transport
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
smtpd_peername_lookup = no
smtpd_relay_restrictions = reject_unauth_destination
local_header_rewrite_clients =
alias_maps =
in_flow_delay = 0
default_transport = error:this server delivers only locally
relay_transport = $default_transport
virtual_mailbox_domains = {" ".join(DOMAINS)}
virtual_transport = lmtp:inet:[127.0.0.1]:{lmtp_port}
# Dovecot merges equal recipients of one transaction, which would hide a double delivery.
lmtp_destination_recipient_limit = 1
""")

    def shell(self, script):
        """Run commands, one to a line, in which `postconf` and `postfix` mean this instance."""
        path = os.pathsep.join([str(Path(self._program("postconf")).parent), os.environ["PATH"]])
        variables = {"PATH": path, "MAIL_CONFIG": str(self.config)}
        script = "".join(f"{line}\n{_BACKDATE}\n" for line in ["", *script.splitlines()])
        done = subprocess.run(["sh", "-ec", script], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr + self.log
        return done.stdout.strip()

    def configure(self, **parameters):
        with (self.config / "main.cf").open("a") as file:
            file.writelines(f"{name} = {value}\n" for name, value in parameters.items())

    def __enter__(self):
        self.shell(f"postconf -F smtp/inet/service=127.0.0.1:{self.port}")
        self._make_queue()
        master = Path(self.shell("postconf -h daemon_directory"), "master")
        return self._start([master, "-c", self.config, "-d"], self.port)

    def _make_queue(self):
        for name in (*_QUEUES, "bounce", "defer", "flush", "pid", "private", "public", "trace"):
            (self._queue / name).mkdir()
            shutil.chown(self._queue / name, "postfix")

    def send(self, sender, recipients, message, options=(), login=None):
        with smtplib.SMTP("127.0.0.1", self.port, "client.example", timeout=30) as client:
            if login:
                client.login(login, PASSWORD)
            refused = client.sendmail(sender, recipients, message.replace(b"\n", b"\r\n"), options)
        assert not refused

    def wait_until_delivered(self):
        """A message moves between queues while they are listed, so list them twice."""
        until(lambda: not self._queued() and not self._queued(), 30, pause=0.02)

    def _queued(self):
        folders = (self._queue / name for name in _QUEUES)
        return [name for folder in folders for _, _, names in os.walk(folder) for name in names]
