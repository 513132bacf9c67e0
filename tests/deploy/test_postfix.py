"""The Postfix and Dovecot recipes in real servers, against the same servers without them."""

import os
import re
import shutil
import smtplib
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path

import orjson
import pytest

from stream_nb.features.message.identity import identity
from stream_nb.milter.milter_server import MilterListener
from tests.support.clients.http_client import post
from tests.support.clients.spamd import ask, lessons, mail, request, serving
from tests.support.deployment import until
from tests.support.local_deployment import LocalDeployment
from tests.support.servers.broker import free_port
from tests.support.servers.mail_servers import Dovecot, Postfix, server_folder
from tests.support.streams import Stream

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can start Postfix")

ROOT = Path(__file__).parents[2]
HAM = mail("ham")
ANN, PAT = "ann@other.test", "pat@example.test"
ENVELOPE = (
    f"Return-Path: <{ANN}>\n"
    "Received: from client.example (unknown [127.0.0.1])\n\tby mx.example.test\n"
)
CROWD = [f"staff{number}@alias.test" for number in range(51)]
STAFF = [f"user{number}" for number in range(50)]
SITE = {
    "recipient_delimiter": "+",
    "virtual_alias_domains": "alias.test",
    "virtual_alias_maps": """inline:{
        {kim@example.test = kim@example.test, deputy@example.test},
        {sales@alias.test = pat@example.test}, {@alias.test = rest@example.test} }""",
    "canonical_maps": "inline:{old@example.test=new@example.test}",
    "sender_bcc_maps": "inline:{audited@other.test=audit@example.test}",
    "recipient_bcc_maps": "inline:{boss@example.test=secretary@example.test}",
}
CASES = {
    "plain": (["pat"], ANN, [PAT], HAM),
    "an alias that includes itself": (["deputy", "kim"], ANN, ["kim@example.test"], HAM),
    "an alias domain": (["pat", "rest"], ANN, ["sales@alias.test", "any@alias.test"], HAM),
    "a canonical address": (["new"], ANN, ["old@example.test"], HAM),
    "an address extension": (["deputy", "kim"], ANN, ["kim+Lists@example.test"], HAM),
    "a copy by recipient": (["boss", "secretary"], ANN, ["boss@example.test"], HAM),
    "a copy by sender": (["audit", "pat"], "audited@other.test", [PAT], HAM),
    "two domains": (["audit", "lee", "pat"], "audited@other.test", [PAT, "lee@other.test"], HAM),
    "many recipients": (["audit"] + ["rest"] * 51, "audited@other.test", CROWD, HAM),
    "50 users": (sorted(STAFF), ANN, [f"{name}@example.test" for name in STAFF], HAM),
    "a system account": (["sam"], ANN, ["Sam+Lists@host.test"], HAM),
    "a null sender": (["pat"], "<>", [PAT], HAM),
    "a quoted sender": (["pat"], '<"ann b; $x"@other.test>', [PAT], HAM),
    "a quoted recipient": (["pat"], ANN, ['<"pat+a b"@example.test>'], HAM),
    "a header in UTF-8": (["pat"], ANN, [PAT], "X-Note: Grüße\n".encode() + HAM),
    "a header in Latin-1": (["pat"], ANN, [PAT], b"X-Note: caf\xe9\n" + HAM + b"caf\xe9\n"),
    "a subject in UTF-8": (["pat"], ANN, [PAT], "Subject: Budget für Mai\n\nminutes\n".encode()),
    "a lone dot": (["pat"], ANN, [PAT], HAM + b".\n..\nFrom here on\n"),
    "a long line": (["pat"], ANN, [PAT], HAM + b"budget " * 2000 + b"\n"),
    "a large message": (["pat"], ANN, [PAT], HAM + b"minutes of the meeting\n" * 50_000),
    "bare addresses in the header": (["pat"], ANN, [PAT], b"To: pat\nCc: lee\n" + HAM),
    "no body": (["pat"], ANN, [PAT], b"Subject: minutes of the budget meeting\n"),
}
"""The users who get a copy; the sender, the recipients and the message."""


def install_recipes(postfix, dovecot, spamd_port, milter_port):
    """Follow the documentation, with the instances' folders and the filter's ports put in."""
    recipes = shutil.copytree(ROOT / "deploy/dovecot", postfix.folder / "recipes")

    def localised(text):
        text = text.replace("/etc/dovecot", str(dovecot.config))
        ports = {"7833": spamd_port, "7834": milter_port}
        return re.sub(r"\b783[34]\b", lambda found: str(ports[found[0]]), text)

    for path in filter(Path.is_file, recipes.rglob("*")):
        path.write_text(localised(path.read_text()))
    page = (ROOT / "docs/mail-filter.md").read_text()
    for server in ("Postfix", "Dovecot"):
        script = re.search(rf"### {server}\n.*?```sh\n(.*?)```", page, re.DOTALL)[1]
        script = re.sub(r".* reload\n", "", localised(script))
        script = script.replace("deploy/dovecot", str(recipes))
        postfix.shell(script.replace("sievec", f"sievec -c {dovecot.config}/dovecot.conf"))


class Site:
    def __init__(self, postfix, dovecot):
        self.postfix, self.dovecot = postfix, dovecot

    def receive(self, *envelope, **how):
        self.postfix.send(*envelope, **how)
        self.postfix.wait_until_delivered()

    def __call__(self, *envelope, **how):
        """Send one message, and take what is then in the mailboxes."""
        start = len(self.postfix.log)
        self.receive(*envelope, **how)
        print(self.postfix.log[start:])
        return self.dovecot.take_mail()


@contextmanager
def site(program, milter_port=None, spamd_port=None, **settings):
    with server_folder() as folder:
        dovecot = Dovecot(program, folder / "dovecot")
        postfix = Postfix(program, folder / "postfix", dovecot.lmtp_port)
        postfix.configure(**SITE, **settings, smtpd_sasl_auth_enable="yes")
        postfix.configure(
            smtpd_sasl_type="dovecot", smtpd_sasl_path=f"inet:127.0.0.1:{dovecot.auth_port}"
        )
        if milter_port:
            program("spamc")
            install_recipes(postfix, dovecot, spamd_port or free_port(), milter_port)
        with dovecot, postfix:
            yield Site(postfix, dovecot)
        assert "Error" not in dovecot.log, dovecot.log


@pytest.fixture(scope="module")
def unfiltered(program):
    with site(program) as deliver:
        yield deliver


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """A trained `stream-nb serve` that also learns."""
    folder = tmp_path_factory.mktemp("serve")
    ports = {"spamd__port": free_port(), "milter__port": free_port()}
    with LocalDeployment(folder, **ports) as deployment:
        server = deployment.start("serve").becomes("learner")
        delivered = [it | {"mail": ENVELOPE + it["mail"]} for it in lessons()]
        assert post(server.port, "/feedback", delivered)[0] == 200
        until(lambda: b"Spam: True" in ask(ports["spamd__port"], request("CHECK", mail("spam", 1))))
        yield deployment


@pytest.fixture(scope="module")
def filtered(program, service):
    with site(
        program, service.settings["milter__port"], service.settings["spamd__port"]
    ) as deliver:
        yield deliver


def comparable(deliveries):
    """Without the fields that trace a message's way or carry the verdict."""
    added = re.compile(rb"^(?:Received|X-Spam-[\w-]+):.*\n(?:[ \t].*\n)*", re.MULTILINE)
    return sorted((user, mailbox, added.sub(b"", text)) for user, mailbox, text in deliveries)


@pytest.mark.parametrize("case", CASES)
def test_the_recipe_delivers_what_postfix_delivers_without_it(case, unfiltered, filtered):
    users, *envelope = CASES[case]
    expected, found = unfiltered(*envelope), filtered(*envelope)
    assert [user for user, _, _ in expected] == users
    assert comparable(found) == comparable(expected)
    assert {identity(text) for _, _, text in found} == {identity(envelope[-1])}
    for _, _, text in found:
        assert re.findall(r"\nX-Spam-Status: No, .* id=(.*)", text.decode("latin-1")) == [
            identity(text)
        ]


def test_identity_survives_conversion_to_seven_bits(program):
    text = "Grüße = greetings \n-- \n".encode() + "é ".encode() * 600 + b"\n"
    eight_bit = b"Content-Transfer-Encoding: 8BIT\nContent-Type: %b\n\n%b"
    part = eight_bit % (b"text/plain; charset=utf-8", text)
    parts = (part, eight_bit % (b"message/rfc822", part), b"\nplain\n")
    body = b"".join(b"--b\n" + it for it in parts) + b"--b--\n"
    with site(program, lmtp_discard_lhlo_keywords="8bitmime") as deliver:
        for entity in (part, eight_bit % (b"multipart/mixed; boundary=b", body)):
            sent = b"Subject : Notes\nMIME-Version: 1.0\n" + entity
            [(_, _, delivered)] = deliver(ANN, [PAT], sent, ["BODY=8BITMIME"])
            assert delivered.isascii()
            assert identity(delivered) == identity(sent)


def test_a_message_is_named_as_postfix_amends_it_and_only_a_set_score_rejects(program):
    stream = Stream()
    stream.send(*lessons())
    sent = b"Subject: minutes\nTo: old@example.test, pat\n\nof the budget meeting\n"
    with (
        serving(stream, MilterListener, reject_score=5, max_megabytes=0.1) as milter,
        site(program, milter.port, always_add_missing_headers="yes") as deliver,
    ):
        [(_, _, delivered)] = deliver(ANN, [PAT], sent)
        [event] = milter.records()
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*as spam, id=\w{32}"):
            deliver(ANN, [PAT], mail("spam"))
        [(_, mailbox, large)] = deliver(ANN, [PAT], b"X-Spam-Flag: YES\n" + mail("spam") * 5000)
    assert b"\nMessage-Id: " in delivered
    assert event.key.decode() == identity(delivered)
    assert (mailbox, b"STREAM_NB_NOT_JUDGED" in large) == ("INBOX", True)


FORGED = b"X-Spam-Flag: YES\nx-spam-FLAG : NO\nX-SPAM: a\n\tb\nX-Spam-Status: No\nX-Spammer: me\n"


@pytest.mark.parametrize(("kind", "expected"), [("spam", "Junk"), ("ham", "INBOX")])
def test_mail_is_filed_by_our_verdict_whatever_it_says_of_itself(filtered, kind, expected):
    forged = FORGED + b"X-Spam-Flag: YES\n" * 300
    [(user, mailbox, text)] = filtered(ANN, [PAT], forged + mail(kind, 77))
    assert (user, mailbox) == ("pat", expected)
    ours = [b"-Flag"] * (kind == "spam") + [b"-Status", b"-Level", b"-Checker-Version"]
    assert re.findall(rb"(?im)^X-Spam([^:]*):", text) == [*ours, b"mer"]


def test_a_move_from_junk_teaches_ham_under_the_users_name_unless_it_is_to_trash(filtered, service):
    targets = ["Trash", "Wastebasket", "Deleted Items", "Spam", "INBOX", "Receipts"]
    logins = [f"mover{number}@example.test" for number in range(len(targets))]
    for number, login in enumerate(logins):
        filtered.receive(ANN, [login], mail("spam", 200 + number))
    for login, target in zip(logins, targets, strict=True):
        filtered.dovecot.move(login, "Junk", target)
    assert [mailbox for _, mailbox, _ in filtered.dovecot.take_mail()] == targets

    def votes():
        reporters = orjson.loads(service.cli("model", "reporters", "--json").stdout)
        found = {it["user"]: it["votes"] for it in reporters if it["user"] in logins}
        return logins[-1] in found and found

    assert until(votes, 20) == {login: {"ham": 1, "spam": 0} for login in logins[-2:]}


def letter(sender, number):
    head = f"From: {sender}\nMessage-ID: <{number}@{sender.partition('@')[2]}>\n"
    return head.encode() + mail("ham", number).partition(b"\n")[2]


def personal_shift(site, address, colleague, message):
    """How much more a message scores for one recipient than for another."""
    own, others = (
        float(re.search(rb"score=(\S+)", site(ANN, [to], message)[0][2])[1])
        for to in (address, colleague)
    )
    return own - others


def test_what_a_user_moves_to_junk_decides_that_users_later_mail(filtered):
    virtual_mailbox = "Lou@Example.test", "LOU+news@example.TEST", "lou@other.test"
    system_account = "sue", "Sue+news@host.test", "max@host.test"
    users = {"news@a.test": virtual_mailbox, "news@b.test": system_account}
    for (sender, (_, address, _)), number in product(users.items(), range(3)):
        filtered.receive(ANN, [address], letter(sender, number))
    for login, _, _ in users.values():
        filtered.dovecot.move(login, "INBOX", "Junk")
    filtered.dovecot.take_mail()
    for sender, (_, address, colleague) in users.items():
        shift = partial(personal_shift, filtered, address, colleague, letter(sender, 3))
        until(lambda shift=shift: shift() > 40, 20)
        assert filtered(ANN, [address], letter(sender, 4))[0][1] == "Junk"


def test_those_whom_a_user_writes_to_are_wanted_and_the_users_mail_is_not_judged(filtered):
    kay = "kay@example.test"
    [(_, mailbox, sent)] = filtered(kay, [PAT], FORGED + mail("spam"), login="Kay@example.test")
    assert (mailbox, re.findall(rb"(?im)^X-Spam([^:]*):", sent)) == ("INBOX", [b"mer"])
    until(lambda: personal_shift(filtered, kay, "lee@example.test", letter(PAT, 1)) < -1.8, 20)


def test_a_filter_that_stops_within_a_session_or_before_it_changes_no_delivery(program, unfiltered):
    with serving(None, MilterListener) as milter, site(program, milter.port) as deliver:
        with smtplib.SMTP("127.0.0.1", deliver.postfix.port, "client.example", 30) as client:
            client.ehlo()
            milter.status.stop.set()
            until(lambda: not milter.counts.connections)
            client.sendmail(ANN, [PAT], HAM.replace(b"\n", b"\r\n"))
        found = deliver(ANN, [PAT], HAM)
    assert comparable(found) == comparable(unfiltered(ANN, [PAT], HAM)) * 2
    assert [b"X-Spam" in text for _, _, text in found] == [False, False]
