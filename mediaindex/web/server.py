"""Run waitress on a thread of the `serve` process."""

import gc
import ipaddress
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from mediaindex.core import config
from mediaindex.core.errors import SetupError
from mediaindex.web.dispatching import PooledWsgiServer

MAX_BODY_BYTES = 256 << 20  # larger uploads must be chunked


def open_listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise SetupError(
            f"Can't listen: {error.strerror}. Choose another address with --host or --port."
        ) from error


@contextmanager
def serve_in_background(listener: socket.socket, host: str) -> Iterator[str]:
    """Serve requests during the block, and yield the server's URL."""
    address, port = listener.getsockname()[:2]
    name = f"[{host}]" if ":" in host else host
    if ipaddress.ip_address(address).is_unspecified:
        # On a wildcard address, the host names that clients use are unknown.
        settings.ALLOWED_HOSTS += config.get_allowed_hosts() or ["*"]
        name = "localhost"
    settings.ALLOWED_HOSTS += [name]

    server = PooledWsgiServer(
        get_wsgi_application(),
        listener,
        max_request_body_size=MAX_BODY_BYTES,
        ident="mediaindex",
        **_get_proxy_options(),
    )
    # Import every view, then freeze the heap to shorten garbage collection during requests.
    reverse("search")
    gc.freeze()
    thread = threading.Thread(target=server.run, name="web", daemon=True)
    thread.start()
    try:
        yield f"{config.get_public_url() or f'http://{name}:{port}'}/"
    finally:
        server.stop()
        thread.join(timeout=2)


def _get_proxy_options() -> dict[str, Any]:
    if not config.get_public_url():
        return {}
    return {
        "trusted_proxy": config.get_trusted_proxy(),
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
