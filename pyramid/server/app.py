"""Putting the server together. Anything added to the app is behind the guard."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib import metadata, resources
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from mcp.server import ServerRequestContext
from mcp.server.transport_security import TransportSecuritySettings
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from pyramid.agents.mcp_server import build_server
from pyramid.agents.tools import Named
from pyramid.errors import PyramidError
from pyramid.home.rights import Right
from pyramid.memory.spaces import Opener, Spaces
from pyramid.server.access import Access, reach, reach_all
from pyramid.server.api import add_api
from pyramid.server.guard import BODY_BYTES, PROXY, Guard, is_loopback
from pyramid.server.metrics import add_monitoring
from pyramid.server.page.routes import add_page
from pyramid.server.proxy import Proxy
from pyramid.server.replies import error_reply, json_reply
from pyramid.server.teams import add_teams
from pyramid.server.transfers import add_transfers
from pyramid.server.users import add_users

_ABOUT = (
    "Each route calls the Python method that it names, with the same arguments and results. "
    "MCP is at `/mcp`, and the proxy at `/proxy/openai/v1` and `/proxy/anthropic`."
)
_PAGE_FILES = {"swagger-ui-bundle.js": "text/javascript", "swagger-ui.css": "text/css"}
_VERBS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


def create_app(spaces: Spaces, host: str) -> FastAPI:
    """`host` is the address that the server listens on."""
    settings, is_local = spaces.layout.settings, is_loopback(host)
    proxy, mcp = Proxy(settings), build_server(_reach_by_mcp)
    # The guard has checked Host and Origin, by rules that know the allowed_hosts setting.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    (mcp_route,) = mcp.streamable_http_app(
        json_response=True,
        # Behind a load balancer, the next request may reach another server.
        stateless_http=bool(settings.database_url),
        max_request_body_size=BODY_BYTES,
        transport_security=unchecked,
    ).routes
    assert isinstance(mcp_route, Route)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with mcp.session_manager.run():
            yield
        await proxy.close()

    app = FastAPI(
        title="Memory Pyramid",
        description=_ABOUT,
        version=metadata.version("memory-pyramid"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(
            (PyramidError, HTTPException, ClientDisconnect, Exception), _on_error
        ),
    )
    app.add_middleware(
        Guard, access=(access := Access(spaces)), is_local=is_local, allowed_hosts=settings.allowed_hosts
    )
    app.get("/healthz", summary="Whether the server is up", operation_id="get_healthz", tags=["read"])(
        _health
    )
    app.head("/healthz", include_in_schema=False)(_health)
    add_api(app)
    add_transfers(app)
    add_teams(app)
    add_users(app)
    add_monitoring(app, access)
    add_page(app, spaces.layout)
    app.add_route(PROXY + "{path:path}", proxy.forward, _VERBS, include_in_schema=False)
    app.router.routes += [mcp_route, Route("/mcp/", mcp_route.endpoint)]
    _add_docs(app)
    return app


def _reach_by_mcp(ctx: ServerRequestContext[Any, Any], space: Named, right: Right) -> list[Opener]:
    assert isinstance(ctx.request, Request)
    params = ctx.params if isinstance(ctx.params, Mapping) else {}
    # Only a tool that exists gets this far, so its name is ours.
    ctx.request.state.action = f"mcp {params.get('name') if ctx.method == 'tools/call' else ctx.method}"
    try:
        if isinstance(space, list):
            return reach_all(ctx.request, space)
        return [reach(ctx.request, right, space or None, params.get("arguments"))]
    except HTTPException as refusal:
        raise PyramidError(refusal.detail) from None


async def _on_error(_: Request, error: Exception) -> Response:
    return error_reply(error)


async def _health() -> Response:
    return json_reply({"status": "ok"})


def _add_docs(app: FastAPI) -> None:
    @app.get("/docs", include_in_schema=False)
    def page() -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title=app.title,
            swagger_js_url="docs/swagger-ui-bundle.js",
            swagger_css_url="docs/swagger-ui.css",
            swagger_favicon_url="data:,",
            # The badge would send the server's address to swagger.io.
            swagger_ui_parameters={"validatorUrl": None},
        )

    @app.get("/docs/{name}", include_in_schema=False)
    def page_file(name: str) -> Response:
        if name not in _PAGE_FILES:
            raise HTTPException(404)
        data = (resources.files("fastapi_swagger.resources") / name).read_bytes()
        return Response(data, media_type=_PAGE_FILES[name], headers={"cache-control": "max-age=86400"})

    generate = app.openapi

    def with_token() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}, {}]
        return schema

    app.openapi = with_token  # type: ignore[method-assign]
