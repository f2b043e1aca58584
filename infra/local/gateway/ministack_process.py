"""Runs ministack, which serves S3, SQS, DynamoDB, EventBridge, Lambda and CloudFormation."""

import contextlib
import http.client
import json
import os
import queue
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Self

from .wire import ACCOUNT, Request, Response

# Under the 75 seconds after which ministack closes an idle connection.
LONGEST_IDLE = 30


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Ministack:
    def __init__(self, python: Path, scratch: Path, gateway: str) -> None:
        self.port = free_port()
        self.log = scratch / "ministack.log"
        self.idle: queue.LifoQueue[tuple[float, http.client.HTTPConnection]] = queue.LifoQueue()
        settings = {
            # Left to itself it binds every interface, and removes Docker containers as it starts.
            "BIND_HOST": "127.0.0.1",
            "MINISTACK_HOST": "127.0.0.1",
            "DOCKER_HOST": f"unix://{scratch}/no-docker.sock",
            "SFTP_ENABLED": "0",
            "IOT_MTLS_ENABLED": "0",
            "GATEWAY_PORT": str(self.port),
            "MINISTACK_ACCOUNT_ID": ACCOUNT,
            "LAMBDA_EXECUTOR": "local",
            "S3_DATA_DIR": str(scratch / "s3"),
            "STATE_DIR": str(scratch / "state"),
            "TMPDIR": str(scratch),
            "PYTHONPATH": str(Path(__file__).parent.parent),
            # The functions inherit these.
            "AWS_ENDPOINT_URL": gateway,
            "ALIBABA_CLOUD_ENDPOINT_URL": gateway,
            "NO_PROXY": "127.0.0.1",
        }
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [python, "-P", "-m", f"{__package__}.ministack_main"],
                env=os.environ | settings,
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if sys.platform == "win32":
            self.process.kill()
        else:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def wait_until_up(self) -> None:
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                self.forward(Request("GET", "/_ministack/health", {}, b""))
                return
            time.sleep(0.05)
        sys.exit(f"ministack did not start:\n{self.log.read_text(errors='replace')}")

    def create_secret(self, name: str, value: str) -> None:
        # ministack reads the region and the service from the credential, and checks no signature.
        scope = "local/20200101/us-east-1/secretsmanager/aws4_request"
        headers = {
            "authorization": f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=, Signature=0",
            "content-type": "application/x-amz-json-1.1",
            "x-amz-target": "secretsmanager.CreateSecret",
        }
        body = json.dumps({"Name": name, "SecretString": value}).encode()
        reply = self.forward(Request("POST", "/", headers, body))
        if reply.status != 200:
            sys.exit(f"ministack did not store {name}: {reply.body.decode(errors='replace')}")

    def forward(self, request: Request) -> Response:
        connection = self.connection()
        connection.request(request.method, request.path, request.body, request.headers)
        reply = connection.getresponse()
        response = Response(reply.status, reply.read(), reply.getheaders())
        self.idle.put((time.monotonic(), connection))
        return response

    def connection(self) -> http.client.HTTPConnection:
        with contextlib.suppress(queue.Empty):
            while True:
                since, connection = self.idle.get_nowait()
                if time.monotonic() - since < LONGEST_IDLE:
                    return connection
                connection.close()
        return http.client.HTTPConnection("127.0.0.1", self.port)

    def function_processes(self) -> list[int]:
        """Its children. This reads /proc, so it finds none outside Linux."""
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(stat.read_text().rpartition(")")[2].split()[1]) == self.process.pid:
                    found.append(int(stat.parent.name))
        return found

    def kill_functions(self) -> None:
        for pid in self.function_processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
