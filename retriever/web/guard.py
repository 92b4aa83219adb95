"""Keep other accounts, other web sites, and uploads past the limit away from the server."""

import secrets
from urllib.parse import quote, unquote

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 64 * 2**20
LOCAL_NAMES = ("127.0.0.1", "localhost")
TOO_LARGE = f"An upload may be at most {MAX_UPLOAD >> 20} MB."
NO_TOKEN = "Open the address that 'retriever serve' printed, with its token."
RESPONSE_HEADERS = {
    "Referrer-Policy": "same-origin",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """A foreign Host means DNS rebinding, and a foreign Origin another site's script."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._cookie = f"retriever-{port}"  # Servers on all ports share one jar of cookies.
        self._hosts = {f"{name}:{port}" for name in LOCAL_NAMES}
        if port == 80:
            self._hosts.update(LOCAL_NAMES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host, received = headers.get("host", ""), 0
        request = HTTPConnection(scope)
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        in_address = self._is_token(request.query_params.get("token", ""))
        is_owner = in_address or self._is_token(unquote(request.cookies.get(self._cookie, "")))
        is_owner |= scheme.lower() == "bearer" and self._is_token(bearer.strip())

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
                if in_address:
                    cookie = f"{self._cookie}={quote(self._token)}; Path=/; HttpOnly; SameSite=Lax"
                    MutableHeaders(scope=message).append("Set-Cookie", cookie)
            await send(message)

        respond = self._app
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            respond = JSONResponse({"detail": "This server answers only its own page."}, 403)
        elif not is_owner:
            respond = JSONResponse({"detail": NO_TOKEN}, 401, {"WWW-Authenticate": "Bearer"})
        elif int(headers.get("content-length", 0)) > MAX_UPLOAD:
            respond = JSONResponse({"detail": TOO_LARGE}, 413)
        await respond(scope, limited, with_headers)

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self._token.encode())
