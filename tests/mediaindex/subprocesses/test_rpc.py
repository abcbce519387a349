"""The RPC wire format: results, errors, invalid replies and timeouts."""

from contextlib import closing
from multiprocessing import Pipe

import pytest

from analysis.core.errors import ReadError
from mediaindex.subprocesses.rpc_client import RpcConnection
from mediaindex.subprocesses.rpc_protocol import (
    SubprocessLostError,
    SubprocessTimeoutError,
    encode_progress,
    encode_result,
)
from mediaindex.subprocesses.rpc_server import RpcServer


class EchoServer(RpcServer):
    def echo(self, value):
        return value

    def raise_error(self, error):
        raise error

    def translate_error(self, error):
        return error


class TouchOnUnpickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def call_server(method, argument, *, bytes_only):
    client_end, server_end = Pipe()
    with server_end, closing(RpcConnection(client_end, bytes_only=bytes_only)) as client:
        client.send(method, argument)
        EchoServer(server_end).handle_request(server_end)
        return client.receive(timeout_s=5)


def test_bytes_and_objects_round_trip():
    assert call_server("echo", b"chunk", bytes_only=True) == b"chunk"
    assert call_server("echo", {"a": (1, None)}, bytes_only=False) == {"a": (1, None)}


@pytest.mark.parametrize(
    ("error", "expected_type"),
    [(ReadError("bad \udcff"), ReadError), (ValueError("bad \udcff"), RuntimeError)],
)
def test_only_listed_error_types_are_raised_in_the_client(error, expected_type):
    with pytest.raises(expected_type) as raised:
        call_server("raise_error", error, bytes_only=True)
    assert (raised.type, str(raised.value)) == (expected_type, "bad \udcff")


@pytest.mark.parametrize("encode", [encode_result, encode_progress])
def test_a_bytes_only_client_never_unpickles(encode, tmp_path):
    client_end, server_end = Pipe()
    server_end.send_bytes(encode(TouchOnUnpickle(tmp_path / "marker")))
    with server_end, pytest.raises(SubprocessLostError, match="pickle"):
        RpcConnection(client_end, bytes_only=True).receive(timeout_s=5)
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize("reply", [b"", b"?", b"e{", b"e1", b"e[[], 1]"])
def test_a_malformed_reply_closes_the_connection(reply):
    client_end, server_end = Pipe()
    server_end.send_bytes(reply)
    with server_end, pytest.raises(SubprocessLostError, match="malformed"):
        RpcConnection(client_end).receive(timeout_s=5)
    assert client_end.closed


def test_a_timeout_closes_the_connection():
    client_end, server_end = Pipe()
    with server_end, pytest.raises(SubprocessTimeoutError):
        RpcConnection(client_end).receive(timeout_s=0)
    assert client_end.closed
