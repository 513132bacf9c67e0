"""Who may post: whoever has the token or, if there is none, the programs of this machine."""

import hashlib
import hmac
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address

from aiohttp.web import BaseRequest

from stream_nb.config.settings import HttpSettings
from stream_nb.errors import UserError
from stream_nb.http.problems import ProblemError
from stream_nb.serving.refusals import ErrorCode


def check_exposure(settings: HttpSettings) -> None:
    if not _token_of(settings) and not _is_loopback(settings.host):
        raise UserError(
            f"with http.host = {settings.host!r}, others could teach the model: set "
            "STREAM_NB_HTTP__TOKEN to a long secret, or listen on 127.0.0.1"
        )


class Access:
    def __init__(self, settings: HttpSettings) -> None:
        self._token = _digest(token) if (token := _token_of(settings)) else None

    def check(self, request: BaseRequest) -> None:
        """Raise unless the request is allowed, and says that it is JSON."""
        if self._token:
            _check_token(request, self._token)
        else:
            _check_not_from_a_page(request)
        # A page can post a form or plain text to any address, but needs our consent for JSON.
        if request.content_type != "application/json":
            raise ProblemError(
                ErrorCode.MALFORMED,
                "send the header 'Content-Type: application/json', as curl --json does",
                "Content-Type",
                status=HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
            )


def _token_of(settings: HttpSettings) -> str:
    return settings.token.get_secret_value().strip() if settings.token else ""


def _check_token(request: BaseRequest, expected: bytes) -> None:
    scheme, _, stated = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(_digest(stated.strip()), expected):
        raise ProblemError(
            ErrorCode.FORBIDDEN,
            "send the header 'Authorization: Bearer TOKEN', with the value of http.token",
            "Authorization",
            status=HTTPStatus.UNAUTHORIZED,
        )


def _check_not_from_a_page(request: BaseRequest) -> None:
    """A page needs no consent once its own host name has been made to point to loopback."""
    host = request.headers.get("Host", "localhost").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if (field := "Origin") in request.headers or not _is_loopback(name):
        raise ProblemError(
            ErrorCode.FORBIDDEN,
            "without http.token, only programs that call localhost may post, and no web page",
            field if field in request.headers else "Host",
        )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return host in ("localhost", "127.0.0.1") or ip_address(host).is_loopback
    return False


def _digest(token: str) -> bytes:
    """Digests have one length, so the time of a comparison tells nothing of the token."""
    return hashlib.sha256(token.encode(errors="surrogateescape")).digest()
