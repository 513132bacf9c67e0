"""Failures sorted into those that a fresh start may cure and those that need a person."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from stream_nb.errors import UserError

T = TypeVar("T")

_CREDENTIALS = "check kafka.sasl_username, sasl_password and sasl_mechanism"
_CERTIFICATES = "check kafka.ssl_cafile, ssl_certfile and the broker's host name"
_REMEDIES = {
    "authorizationfailed": "grant the ACLs that docs/operations.md lists",
    "authenticationfailed": _CREDENTIALS,
    "unsupportedsaslmechanism": _CREDENTIALS,
    "certificateverifyfailed": _CERTIFICATES,
    "certificaterequired": _CERTIFICATES,
    "toolarge": "raise max.message.bytes of the topic to Kafka's default or more",
    "invalidreplicationfactor": "lower topics.replication_factor",
    "policyviolation": "create the topics by hand, as docs/operations.md says",
    "invalidsessiontimeout": "bring kafka.session_seconds within the broker's limits",
    "invalidtransactiontimeout": "lower kafka.timeout_seconds",
}


class TransportError(Exception):
    """Kafka failed, or fenced us. What was sent since the last commit may or may not stand."""


def failure(address: str, cause: str) -> Exception:
    """The error to raise for a client's own name and words for one."""
    letters = "".join(filter(str.isalpha, cause.lower()))
    for sign, remedy in _REMEDIES.items():
        if sign in letters:
            return UserError(f"Kafka at {address} refused ({cause}): {remedy}")
    return TransportError(f"Kafka at {address}: {cause}")


def failure_to_connect(address: str, causes: Sequence[str]) -> Exception:
    """The most telling of the errors of several attempts."""
    errors = [failure(address, f"cannot connect: {cause}") for cause in causes]
    if refusal := next((error for error in errors if isinstance(error, UserError)), None):
        return refusal
    # A broker that hangs up may have refused us unheard, but a proxy does so for a dead one too.
    if not causes or any("disconnected" in cause.lower() for cause in causes):
        hint = f"if that lasts, look at kafka.security_protocol, and {_CREDENTIALS}"
        return failure(address, f"cannot connect: it is silent or hangs up; {hint}")
    return errors[-1]


def within(seconds: float, call: Callable[[], T]) -> T:
    """Make a call that has no time-out of its own. If it overruns, its thread is left behind."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)
