"""Keep other web sites, and uploads past the limit, away from the server."""

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 64 * 2**20
LOCAL_NAMES = ("127.0.0.1", "localhost")
TOO_LARGE = f"An upload may be at most {MAX_UPLOAD >> 20} MB."
RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'unsafe-inline'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """A foreign Host means DNS rebinding, and a foreign Origin another site's script."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._hosts = {f"{name}:{port}" for name in LOCAL_NAMES} | set(
            LOCAL_NAMES if port == 80 else ()
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host, received = headers.get("host", ""), 0

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_UPLOAD:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        respond = self._app
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            respond = JSONResponse({"detail": "This server answers only its own page."}, 403)
        elif int(headers.get("content-length", 0)) > MAX_UPLOAD:
            respond = JSONResponse({"detail": TOO_LARGE}, 413)
        await respond(scope, limited, with_headers)
