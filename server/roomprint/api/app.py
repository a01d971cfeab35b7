"""Puts the web application together."""

import pkgutil
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from importlib import import_module, metadata
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from roomprint.api import errors, routes
from roomprint.api.access import API, CREATE_SITE, SITE
from roomprint.api.audit import AuditMiddleware
from roomprint.api.conditional import ConditionalMiddleware, documented_headers
from roomprint.api.middleware import AuthMiddleware
from roomprint.api.routes.readings import BatchMiddleware
from roomprint.runtime.base import Runtime


def create_app(
    runtime: Runtime, lifespan: Callable[[FastAPI], AbstractAsyncContextManager[None]] | None = None
) -> FastAPI:
    """The ASGI application, with the router of every module in `routes`."""
    app: FastAPI = FastAPIOffline(
        title="roomprint",
        summary="Which room a Wi-Fi or BLE device is in. Times are Unix seconds, and lengths metres.",
        version=metadata.version("roomprint"),
        lifespan=lifespan,
        redoc_url=None,
        # Traces would carry URLs, which hold names and for FIND3's scanners a token.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.runtime = runtime
    app.add_middleware(ConditionalMiddleware)
    app.add_middleware(AuditMiddleware)
    app.add_middleware(BatchMiddleware)
    app.add_middleware(AuthMiddleware)
    errors.install(app)
    for module in pkgutil.iter_modules(routes.__path__):
        app.include_router(import_module(f"{routes.__name__}.{module.name}").router)
    _document_middleware(app)
    return app


def _document_middleware(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        description = generate()
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, operations in description["paths"].items():
            for method, operation in operations.items() if path.startswith(API) else ():
                operation.setdefault("security", [{"token": []}])
                operation.setdefault("parameters", []).extend(documented_headers(method, path))
                if method in ("put", "post") and path.startswith(f"{SITE}/"):
                    operation["parameters"].append(CREATE_SITE)
        return description

    app.openapi = openapi  # type: ignore[method-assign]
