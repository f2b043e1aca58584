"""The HTTP server, and the route that each request takes."""

import re
import socket
import sys
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import alibaba, cloud, control, faults, meter, weather
from .ministack_process import Ministack
from .moto_bridge import MODELS
from .wire import AwsError, Request, Response

HOP_HEADERS = {"connection", "content-length", "date", "expect", "server", "transfer-encoding"}


class Gateway(ThreadingHTTPServer):
    request_queue_size = 512
    ministack: Ministack

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.endpoint = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            traceback.print_exc()

    def answer(self, request: Request) -> Response | None:
        """None means that the reply is lost."""
        if request.path.startswith(control.PREFIX):
            return control.answer(request, self.ministack)
        entry = faults.log(request)
        fault = faults.strike(request)
        try:
            if fault and fault.effect == "error":
                raise AwsError(fault.code, fault.message, fault.status)
            if isinstance(request, alibaba.AlibabaRequest):
                weather.admit(request)
                response = alibaba.answer(request)
            elif request.service in MODELS:
                weather.admit(request)
                response = cloud.answer(request)
            else:
                response = self.ministack.forward(request)
                if entry.caller:
                    meter.count(request, response)
        except AwsError as error:
            entry.error = error.code
            return request.refuse(error)
        if fault and fault.effect == "kill":
            self.ministack.kill_functions()
        return None if fault else response


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Gateway

    def serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.read_body(headers)
        # S3 Control puts the account before the host's name, so it reaches us only as a proxy.
        self.path = re.sub(r"^http://[^/]*", "", self.path)
        if alibaba.is_for_alibaba(headers):
            # It is not passed on, and its signature may cover any header.
            request: Request = alibaba.AlibabaRequest(self.command, self.path, headers, body)
        else:
            kept = {name: value for name, value in headers.items() if name not in HOP_HEADERS}
            request = Request(self.command, self.path, kept, body)
        try:
            response = self.server.answer(request)
        except ConnectionError:
            raise
        except Exception as error:
            traceback.print_exc()
            response = request.refuse(AwsError("LocalCloudError", repr(error)))
        if response is None:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
        else:
            self.send(response)

    do_DELETE = do_GET = do_HEAD = do_PATCH = do_POST = do_PUT = serve

    def read_body(self, headers: dict[str, str]) -> bytes:
        if "chunked" not in headers.get("transfer-encoding", ""):
            return self.rfile.read(int(headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass
        return b"".join(chunks)

    def send(self, response: Response) -> None:
        self.send_response(response.status)
        length = str(len(response.body))
        for name, value in response.headers:
            if name.lower() not in HOP_HEADERS:
                self.send_header(name, value)
            elif name.lower() == "content-length" and self.command == "HEAD":
                length = value
        self.send_header("Content-Length", length)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    def log_message(self, format: str, *args: object) -> None:
        pass
