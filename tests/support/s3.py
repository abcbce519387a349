"""A SeaweedFS S3 server on loopback, with the bucket `archive`. A proxy counts its bytes."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
import platformdirs
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from filelock import FileLock

from mediaindex.core.postgres.programs import download_packages
from tests.support.installation import wait_until

ACCESS_KEY, SECRET_KEY = "archivist", "secret-that-must-not-leak"


def find_program() -> Path:
    prefix = platformdirs.user_cache_path("mediaindex-tests", ensure_exists=True) / "seaweedfs"
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "bin/weed").exists():
            asyncio.run(download_packages(["seaweedfs"], prefix, prefix.with_name("downloads")))
    return prefix / "bin/weed"


def find_free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


class S3Server:
    def __init__(self, directory: Path) -> None:
        self._directory, self._ports = directory, find_free_ports(8)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.sent_bytes = 0
        self.kill_after_bytes: int | None = None
        """The server is killed once `sent_bytes` passes this."""
        self.direct_url = f"http://127.0.0.1:{self._ports[6]}"
        """The server's own address, which bypasses the proxy."""
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._listener.getsockname()[1]}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }
        self.client = boto3.client(
            "s3",
            endpoint_url=self.direct_url,
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            config=Config(proxies={}, retries={"total_max_attempts": 4}),
        )
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def start(self) -> None:
        credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        (self._directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = (f"{s}.port{p}" for s in ("master", "volume", "filer", "s3") for p in ("", ".grpc"))
        options = dict(zip(names, self._ports, strict=True)) | {
            "dir": self._directory,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "s3.config": self._directory / "s3.json",
            "s3.port.iceberg": 0,
            "master.volumeSizeLimitMB": 256,
            "volume.max": 200,
            "master.telemetry": "false",
            "master.raftHashicorp": "true",
            "master.electionTimeout": "1s",
        }
        command = [find_program(), "server", "-s3", *(f"-{k}={v}" for k, v in options.items())]
        with (self._directory / "log").open("a") as log:
            self._process = subprocess.Popen(command, cwd=self._directory, stdout=log, stderr=log)
        wait_until(self._is_ready, 0.3)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def upload_tree(self, directory: Path, bucket: str, prefix: str) -> None:
        for path in directory.rglob("[!.]*"):
            if path.is_file():
                key = f"{prefix}/{path.relative_to(directory)}"
                self.client.upload_file(str(path), bucket, key)

    def list_keys(self, bucket: str, prefix: str = "") -> list[str]:
        page = self.client.list_objects_v2(Bucket=bucket, Prefix=prefix)
        return [item["Key"] for item in page.get("Contents", ())]

    def _is_ready(self) -> bool:
        assert self._process.poll() is None, (self._directory / "log").read_text()
        with suppress(BotoCoreError, ClientError):
            with suppress(ClientError):
                self.client.create_bucket(Bucket="archive")
            # A bucket's volumes are created after its first write, and others fail until then.
            self.client.put_object(Bucket="archive", Key="probe", Body=os.urandom(10_000))
            return True
        return False

    def _accept_connections(self) -> None:
        while True:
            client, _ = self._listener.accept()
            try:
                server = socket.create_connection(("127.0.0.1", self._ports[6]))
            except OSError:
                client.close()
                continue
            for arguments in ((client, server, False), (server, client, True)):
                arguments[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._copy_bytes, args=arguments, daemon=True).start()

    def _copy_bytes(self, reader: socket.socket, writer: socket.socket, is_reply: bool) -> None:
        with suppress(OSError), reader:
            while data := reader.recv(1 << 18):
                self.sent_bytes += len(data) * is_reply
                if self.kill_after_bytes is not None and self.sent_bytes > self.kill_after_bytes:
                    self.kill_after_bytes = None
                    self.kill()
                    break
                writer.sendall(data)
        with suppress(OSError):
            writer.shutdown(socket.SHUT_RDWR)


@contextmanager
def run_s3_server(directory: Path):
    directory.mkdir(exist_ok=True)
    server = S3Server(directory)
    try:
        server.start()
        yield server
    finally:
        server.kill()
        shutil.rmtree(directory)
