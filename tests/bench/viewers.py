"""What open event streams cost a real server, beside the same server with none. Loopback only.

python -m tests.bench.viewers [--viewers 500] [--seconds 16]
"""

import argparse
import asyncio
import json
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.bench.ingest import cpu_s
from tests.bench.load import SITE, Connection, body
from tests.daemons import ADMIN_TOKEN, Server


async def viewer(port):
    connection = await Connection.to(port)
    head = f"GET {SITE}/events/stream HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\n\r\n"
    connection.writer.write(head.encode())
    await connection.reader.readuntil(b"listening")
    return connection


async def measure(name, server, seconds, *, events=False):
    """Five batches a second. With `events`, monitors keep going deaf and recovering."""
    connection, waits = await Connection.to(server.port), []
    before, began = cpu_s(server), time.monotonic()
    for number in range(5 * seconds):
        batch = json.loads(body("m1", b'[{"address":"d4:00:00:00:00:01","rssi":-60}]'))
        if events:
            works = number // 10 % 2 == 0
            health = {"mode": "capture", "listening": works, "problem": None if works else "a fault"}
            batch |= {"monitor": f"m{number % 5}", "health": health}
        sent = time.monotonic()
        status, answer = await connection.ask("POST", "/readings", body=json.dumps(batch).encode())
        assert status == 200, answer
        waits.append(time.monotonic() - sent)
        await asyncio.sleep(0.2)
    cores = (cpu_s(server) - before) / (time.monotonic() - began)
    print(f"{name}: {cores:.3f} cores; a batch waits {1_000 * np.median(waits):.0f} ms at the median")


async def run(server, count, seconds):
    await measure("warming up", server, 2)
    await measure("no viewer", server, seconds)
    viewers = [await viewer(server.port) for _ in range(count)]
    await measure(f"{count} idle viewers", server, seconds)
    await measure(f"{count} viewers of events", server, seconds, events=True)
    received = await viewers[-1].reader.read(2**20)
    print(f"    the last viewer got {received.count(b'data: ')} events")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--viewers", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=16)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        server.site().call("PUT", "", {})
        asyncio.run(run(server, arguments.viewers, arguments.seconds))


if __name__ == "__main__":
    main()
