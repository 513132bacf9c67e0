"""`/metrics`, `/healthz` and `/readyz`, on the port that also takes predictions."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from stream_nb.monitoring.endpoints import probe
from stream_nb.monitoring.status import Status

Page: TypeAlias = Callable[[web.BaseRequest], Awaitable[web.Response]]


def pages_of(status: Status, registry: CollectorRegistry) -> dict[str, Page]:
    async def metrics(request: web.BaseRequest) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        names = request.query.getall("name[]", [])
        wanted: Any = registry.restricted_registry(names) if names else registry
        body = await asyncio.to_thread(encode, wanted)  # Other clients need not wait for it.
        return web.Response(body=body, headers={"Content-Type": content_type})

    async def health(request: web.BaseRequest) -> web.Response:
        code, text = probe(status, request.path)
        return web.Response(status=int(code.split()[0]), text=f"{text}\n")

    return {"/metrics": metrics, "/healthz": health, "/readyz": health}
