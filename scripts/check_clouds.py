#!/usr/bin/env python3
"""Runs the `clouds` example against aimock, with each cloud's own credential crate.

A gate stands before the mock. It issues made-up credentials that expire after one request, checks AWS's signatures
with botocore, and checks each body with the vendor's SDK. Everything is on loopback, and the example gets an
environment in which no chain goes on to a metadata address.

Give it the path of the example, and that of aimock's `cli.js`.
"""

import http.client
import json
import re
import secrets
import ssl
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.serialize import create_serializer
from check_requests import bedrock_operation, check

Json = dict[str, Any]
ANSWER = "Two and three are fünf, which is the whole of it."
FIXTURES = [
    {"match": {"hasToolResult": True, "toolResultContains": "5"}, "response": {"content": ANSWER}},
    {"match": {"userMessage": "2 + 3"}, "response": {"toolCalls": [{"name": "add", "arguments": '{"a":2,"b":3}'}]}},
]
MODELS = [
    "bedrock:us.amazon.nova-lite-v1:0",
    "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0",
    "bedrock:arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc123",
    "vertex:gemini-2.5-pro",
    "vertex:claude-haiku-4-5@20251001",
    "azure:deployment",
    "azure-chat:deployment",
]
REGION = "eu-west-1"


@dataclass
class Cloud:
    """What the gate knows of one run."""

    mock_port: int
    model: str
    # Each token or key that may still be used, with what was issued beside it.
    valid: dict[str, Json] = field(default_factory=dict)
    answered: int = 0
    expired: int = 0
    problems: list[str] = field(default_factory=list)


class Gate(BaseHTTPRequestHandler):
    cloud: Cloud

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def answer(self, status: int, body: bytes, content_type: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def issue(self, name: str, credentials: Json) -> None:
        self.cloud.valid[name] = credentials
        self.answer(200, json.dumps(credentials).encode())

    def do_GET(self) -> None:
        # These seem good for an hour, so the client learns of their end only from a refusal.
        expiry = (datetime.now(UTC) + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
        key = "ASIA" + secrets.token_hex(8).upper()
        secret = {"SecretAccessKey": secrets.token_urlsafe(), "Token": secrets.token_urlsafe() + "/+="}
        self.issue(key, {"AccessKeyId": key, "Expiration": expiry} | secret)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path.endswith("/token"):
            token = secrets.token_urlsafe()
            return self.issue(token, {"access_token": token, "token_type": "Bearer", "expires_in": 1})
        is_aws = self.cloud.model.startswith("bedrock:")
        name = re.search(r"(?:Bearer |Credential=)([^/]+)", self.headers.get("authorization", ""))
        credentials = self.cloud.valid.pop(name[1] if name else "", None)
        if credentials is None:
            self.cloud.expired += 1
            refusal = {"message": "The security token included in the request is expired"}
            return self.answer(403 if is_aws else 401, json.dumps(refusal).encode())
        if is_aws and self.headers["authorization"] != self.botocore_signature(credentials, body):
            self.cloud.problems.append("the signature is not botocore's")
        self.cloud.problems += check(self.cloud.model, json.loads(body))
        self.cloud.answered += 1
        self.forward(body)

    def botocore_signature(self, credentials: Json, body: bytes) -> str:
        """botocore makes the URL too, so the escaping of the model's id is checked."""
        operation = bedrock_operation("ConverseStream" if self.path.endswith("-stream") else "Converse")
        model = {"modelId": self.cloud.model.removeprefix("bedrock:")}
        path = create_serializer("rest-json").serialize_to_request(model, operation)["url_path"]
        request = AWSRequest("POST", f"http://{self.headers['host']}{path}", {"content-type": "application/json"}, body)
        request.context["timestamp"] = self.headers["x-amz-date"]
        keys = Credentials(credentials["AccessKeyId"], credentials["SecretAccessKey"], credentials["Token"])
        signer = SigV4Auth(keys, operation.service_model.signing_name, REGION)
        # These are the steps of `add_auth`, which would take the time from the clock.
        signer._modify_request_before_signing(request)
        signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        signer._inject_signature_to_request(request, signature)
        return str(request.headers["authorization"])

    def forward(self, body: bytes) -> None:
        path = self.path
        # aimock has no route for Claude on Vertex, whose replies are Anthropic's.
        claude = r"/v1/projects/shop/locations/global/publishers/anthropic/models/(.+):(?:rawPredict|streamRawPredict)"
        if found := re.fullmatch(claude, path):
            path, body = "/v1/messages", json.dumps(json.loads(body) | {"model": found[1]}).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.cloud.mock_port, timeout=60)
        connection.request("POST", path, body, {"content-type": "application/json"})
        response = connection.getresponse()
        self.answer(response.status, response.read(), response.getheader("content-type", ""))


@contextmanager
def aimock(program: str, folder: Path) -> Iterator[int]:
    (folder / "fixtures.json").write_text(json.dumps({"fixtures": FIXTURES}))
    command = ["node", program, "--port=0", "--host=127.0.0.1", "--chunk-size=3", f"--fixtures={folder}/fixtures.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            ports = (re.search(r"listening on http://127.0.0.1:(\d+)", line) for line in process.stdout or [])
            yield int(next(filter(None, ports))[1])
        finally:
            process.kill()


def start_gate(folder: Path | None = None) -> int:
    """With a folder, it speaks TLS under the certificate in it."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Gate)
    if folder:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def environment(folder: Path) -> dict[str, str]:
    """All that the example gets. Each chain finds its credentials before it would ask a metadata address."""
    make_key = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -days 1 -subj /CN=gate"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    )
    subprocess.run(make_key.split(), cwd=folder, check=True, capture_output=True)
    gate = f"http://127.0.0.1:{start_gate()}"
    account = {"project_id": "shop", "client_email": "agent@shop.invalid", "token_uri": f"{gate}/token"}
    (folder / "account.json").write_text(json.dumps(account | {"private_key": (folder / "key.pem").read_text()}))
    return {
        "HOME": str(folder),
        "SSL_CERT_FILE": f"{folder}/certificate.pem",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": REGION,
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{gate}/credentials",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": gate,
        "GOOGLE_APPLICATION_CREDENTIALS": f"{folder}/account.json",
        "GOOGLE_VERTEX_BASE_URL": gate,
        "AZURE_AUTHORITY_HOST": f"https://127.0.0.1:{start_gate(folder)}",
        "AZURE_TENANT_ID": "tenant",
        "AZURE_CLIENT_ID": "client",
        "AZURE_CLIENT_SECRET": "made-up",
        "AZURE_OPENAI_ENDPOINT": gate,
    }


def problems_of(command: list[str], variables: dict[str, str], cloud: Cloud) -> list[str]:
    Gate.cloud = cloud
    run = subprocess.run(
        command, env=variables | {"AGENT_MODEL": cloud.model}, capture_output=True, text=True, timeout=120, check=False
    )
    if run.stdout.strip() != ANSWER:
        cloud.problems.append(f"it printed {run.stdout!r} and {run.stderr!r}")
    if (cloud.answered, cloud.expired) != (2, int(cloud.model.startswith("bedrock:"))):
        cloud.problems.append(f"{cloud.answered} requests were answered and {cloud.expired} refused")
    return cloud.problems


def main() -> int:
    example, mock = sys.argv[1:]
    failed = 0
    with tempfile.TemporaryDirectory() as folder, aimock(mock, Path(folder)) as port:
        variables = environment(Path(folder))
        for model in MODELS:
            for flags in ([], ["--stream"]):
                problems = problems_of([example, "What is 2 + 3?", *flags], variables, Cloud(port, model))
                print(model, *flags, *(problems or ["passed"]))
                failed += bool(problems)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
