"""Serve the review page on the loopback address."""

import os
import secrets
import socket
from collections.abc import Callable
from contextlib import closing
from urllib.parse import quote

import numpy as np
import uvicorn
from threadpoolctl import threadpool_limits

from retriever.errors import RetrieverError
from retriever.web.app import create_app
from retriever.web.desk import Desk


def serve(desk: Desk, port: int, on_ready: Callable[[str], None]) -> None:
    """Run until interrupted. Port 0 takes a free one; `on_ready` gets the address."""
    # Requests, not BLAS or OpenMP, share the cores.
    threadpool_limits(1)
    list(desk.index.stream(np.zeros((32, 32, 3), np.uint8)))  # Loads the models and the network.
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise RetrieverError(
            f"Cannot listen on port {port}: {error.strerror}. Pass another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    token = os.environ.get("RETRIEVER_TOKEN") or secrets.token_urlsafe(24)
    config = uvicorn.Config(
        create_app(desk, port, token), log_level="error", lifespan="off", ws="none"
    )
    with listener, closing(desk):
        on_ready(f"http://127.0.0.1:{port}/?token={quote(token)}")
        uvicorn.Server(config).run([listener])
