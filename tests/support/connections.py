"""HTTP clients for a server on loopback: stalled downloads, idle connections and plain requests."""

import socket
from contextlib import closing
from http.client import HTTPConnection

REQUEST_TIMEOUT_S = 30


def open_stalled_download(port: int, path: str, token: str) -> socket.socket:
    """Request `path` and return the socket, from which nothing has been read."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(REQUEST_TIMEOUT_S)
    client.connect(("127.0.0.1", port))
    headers = f"Host: localhost\r\nAuthorization: Bearer {token}"
    client.sendall(f"GET {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return client


def open_idle_connection(port: int) -> HTTPConnection:
    """Return a keep-alive connection that has completed one request."""
    connection = HTTPConnection("127.0.0.1", port, timeout=REQUEST_TIMEOUT_S)
    connection.request("GET", "/static/mediaindex/logo.svg")
    connection.getresponse().read()
    return connection


def fetch_path(port: int, path: str, token: str) -> tuple[int, bytes]:
    """Return the status and the body, over a new connection."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=REQUEST_TIMEOUT_S)) as connection:
        connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        return response.status, response.read()
