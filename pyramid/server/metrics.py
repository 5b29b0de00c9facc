"""What an operator watches: readiness, Prometheus metrics, and a log line for each request."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import suppress

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pyramid.errors import PyramidError
from pyramid.server.access import Access, Caller, action_of
from pyramid.server.replies import json_reply

log = logging.getLogger("pyramid.requests")

# Around the targets for an append, a recall and a page.
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2.5, 10)
_WRITES = ("POST /v1/messages", "POST /v1/remember", "mcp remember")
_RECALLS = ("GET /v1/recall", "POST /v1/recall", "mcp recall")
_VERBS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "mcp")


class Metrics:
    def __init__(self, access: Access) -> None:
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "pyramid_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.writes, self.recalls = (
            Histogram(f"pyramid_{name}_seconds", about, buckets=_BUCKETS, registry=registry)
            for name, about in (
                ("write", "Time to store a message or statement."),
                ("recall", "Time to recall."),
            )
        )
        registry.register(_Queue(access))


class _Queue(Collector):
    def __init__(self, access: Access) -> None:
        self._access = access

    def collect(self) -> Iterator[GaugeMetricFamily]:
        backlog = None
        with suppress(PyramidError):
            backlog = self._access.home.backlog()
        yield GaugeMetricFamily("pyramid_database_up", "Whether the database answers.", int(bool(backlog)))
        if backlog:
            yield GaugeMetricFamily("pyramid_queue_spaces", "Spaces with work waiting.", backlog.spaces)
            yield GaugeMetricFamily(
                "pyramid_queue_age_seconds", "How long the first has waited.", backlog.seconds
            )
            yield GaugeMetricFamily("pyramid_failed_jobs", "Jobs that have failed.", backlog.failed)


class Observer:
    """Outside the guard, so that refusals count too. It times a request until its reply begins."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, is_counted = time.perf_counter(), False

        async def sending(message: Message) -> None:
            nonlocal is_counted
            if message["type"] == "http.response.start":
                is_counted = True
                self._count(HTTPConnection(scope), message["status"], time.perf_counter() - began)
            await send(message)

        try:
            await self._app(scope, receive, sending)
        finally:
            if not is_counted:
                self._count(HTTPConnection(scope), 500, time.perf_counter() - began)

    def _count(self, request: HTTPConnection, status: int, seconds: float) -> None:
        route = action_of(request)
        route = route if route.partition(" ")[0] in _VERBS else "other"
        self._metrics.requests.labels(route, status).inc()
        if status < 400 and route in (*_WRITES, *_RECALLS):
            (self._metrics.writes if route in _WRITES else self._metrics.recalls).observe(seconds)
        if log.isEnabledFor(logging.INFO):
            caller: Caller | None = getattr(request.state, "caller", None)
            token = caller.token.id if caller and caller.token else None
            fields = {"route": route, "status": status, "ms": round(seconds * 1000, 2), "token": token}
            log.info("request", extra={"fields": fields})


def add_monitoring(app: FastAPI, access: Access) -> None:
    metrics = Metrics(access)
    app.add_middleware(Observer, metrics=metrics)

    @app.get("/readyz", summary="Whether the database answers", operation_id="get_readyz", tags=["read"])
    def ready() -> Response:
        try:
            access.home.ping()
        except PyramidError:
            return json_reply({"status": "unavailable"}, 503)
        return json_reply({"status": "ok"})

    @app.get("/metrics", summary="Prometheus metrics", operation_id="get_metrics", tags=["admin"])
    def measured(request: Request) -> Response:
        token = request.state.caller.token
        if token and not token.metrics:
            raise HTTPException(
                403, "This token may not read metrics. `pyramid token create --metrics` makes one."
            )
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
