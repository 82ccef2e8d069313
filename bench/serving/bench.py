"""Text deltas a second through each server: bench.py BIN_FOLDER REPEATS. See ../README.md."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# For each of the mock's scenarios, the deltas of a reply and the clients at once.
SCENARIOS = {"stream": (4000, 4), "paced": (1000, 32)}
SHORTEST_REPEAT = 2.0
SERVER_CORE, *_, CLIENT_CORE = sorted(os.sched_getaffinity(0))


@contextmanager
def running(core: int, *command: str) -> Iterator[tuple[int, str]]:
    """Gives the process's id and the first line that it prints."""
    pinned = ["taskset", "-c", str(core), *command]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(pinned, stdout=subprocess.PIPE, text=True, cwd=folder) as process,
    ):
        try:
            assert process.stdout
            yield process.pid, process.stdout.readline().strip()
        finally:
            process.kill()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def request(protocol: str) -> bytes:
    chat, prompt = uuid.uuid4().hex, "Do the task."
    bodies = {
        "vercel": {
            "id": chat,
            "trigger": "submit-message",
            "messages": [{"id": "1", "role": "user", "parts": [{"type": "text", "text": prompt}]}],
        },
        "ag-ui": {"threadId": chat, "runId": "1", "messages": [{"id": "1", "role": "user", "content": prompt}]},
    }
    body = json.dumps(bodies[protocol])
    headers = "host: localhost\r\nauthorization: Bearer bench\r\ncontent-type: application/json\r\nconnection: close"
    return f"POST /{protocol} HTTP/1.1\r\n{headers}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()


async def client(port: int, protocol: str, deltas: int, deadline: float) -> int:
    """Asks until the deadline, and at least once. Gives the deltas that it got."""
    total = 0
    while total == 0 or time.monotonic() < deadline:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(request(protocol))
        response = await reader.read()
        writer.close()
        if (got := response.count(b'"delta":"word "')) != deltas:
            raise SystemExit(f"{got} deltas of {deltas} in a response that ends with {response[-400:]!r}")
        total += got
    return total


async def repeat(pid: int, port: int, protocol: str, scenario: str) -> tuple[float, float]:
    """Deltas a second, by the clock and by the server's CPU."""
    deltas, clients = SCENARIOS[scenario]
    start, cpu = time.monotonic(), cpu_seconds(pid)
    total = sum(
        await asyncio.gather(*(client(port, protocol, deltas, start + SHORTEST_REPEAT) for _ in range(clients)))
    )
    return total / (time.monotonic() - start), total / (cpu_seconds(pid) - cpu)


def measure(server: list[str], protocol: str, scenario: str, repeats: int) -> list[float]:
    with running(SERVER_CORE, *server, scenario) as (pid, port):
        _warm_up, *rates = [asyncio.run(repeat(pid, int(port), protocol, scenario)) for _ in range(1 + repeats)]
    return [statistics.median(column) for column in zip(*rates, strict=True)]


def main() -> None:
    binaries, repeats = Path(sys.argv[1]), int(sys.argv[2])
    os.sched_setaffinity(0, {CLIENT_CORE})
    print("| Protocol | Scenario | Deltas | typed-agent | PydanticAI | Ratio |\n|---|---|---|--:|--:|--:|")
    with running(CLIENT_CORE, str(binaries / "mock")) as (_, url):
        peer = Path(__file__).resolve().with_name("peer.py")
        servers = [[str(binaries / "serving"), url], [sys.executable, str(peer), url]]
        for protocol in ("vercel", "ag-ui"):
            for scenario in SCENARIOS:
                rates = [measure(server, protocol, scenario, repeats) for server in servers]
                for unit, ours, theirs in zip(("a second", "a CPU second"), *rates, strict=True):
                    cells = f"{protocol} | `{scenario}` | {unit} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f}"
                    print(f"| {cells} |", flush=True)


if __name__ == "__main__":
    main()
