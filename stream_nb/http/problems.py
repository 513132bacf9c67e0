"""Errors, as JSON that says what is wrong and where."""

from http import HTTPStatus
from typing import Any

from stream_nb.serving.refusals import ErrorCode

STATUSES = {
    ErrorCode.MALFORMED: HTTPStatus.BAD_REQUEST,
    ErrorCode.FORBIDDEN: HTTPStatus.FORBIDDEN,
    ErrorCode.UNKNOWN: HTTPStatus.NOT_FOUND,
    ErrorCode.TIMEOUT: HTTPStatus.REQUEST_TIMEOUT,
    ErrorCode.TOO_LARGE: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    ErrorCode.BUSY: HTTPStatus.SERVICE_UNAVAILABLE,
    ErrorCode.UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
}


class ProblemError(Exception):
    """`field` is that of a record or of the request's header, and `record` counts from 0."""

    def __init__(
        self,
        code: ErrorCode,
        sentence: str,
        field: str | None = None,
        record: int | None = None,
        status: HTTPStatus | None = None,
    ) -> None:
        self.code, self.status = code, status or STATUSES[code]
        self.body: dict[str, Any] = {"error": sentence, "field": field}
        if record is not None:
            self.body["record"] = record
