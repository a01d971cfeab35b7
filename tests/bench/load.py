"""A load generator light enough to share two cores with the server. Loopback only."""

import asyncio
import itertools
import json
import re
import secrets
import time
from collections import Counter, defaultdict, deque

import numpy as np

from tests.daemons import ADMIN_TOKEN

SITE = "/api/v1/sites/home"
BATCH_READINGS = 50
PROBE_EVERY_S = 0.1
# Each with the seconds between two requests.
READS = {"/occupancy": 0.25, "/estimates": 1.0, "/estimates?limit=5000": 2.0, "/events?limit=100": 0.5}


class Connection:
    @classmethod
    async def to(cls, port):
        connection = cls()
        connection.reader, connection.writer = await asyncio.open_connection("127.0.0.1", port, limit=2**24)
        return connection

    async def ask(self, method, path, token=ADMIN_TOKEN, body=b""):
        head = f"{method} {SITE}{path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\n"
        self.writer.write(
            f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        return int(head[9:12]), await self.reader.readexactly(
            int(re.search(rb"content-length: (\d+)", head)[1])
        )


def batches_of(survey, devices, size=BATCH_READINGS):
    """Per monitor, the readings of batches that between them tell of every device that it hears."""
    random = np.random.default_rng(0)
    rows = random.integers(len(survey), size=devices)
    addresses = np.array([(0xD4_0000_0000_00 + number).to_bytes(6).hex(":") for number in range(devices)])
    found = {}
    for column, monitor in enumerate(survey.monitors):
        heard = np.flatnonzero(np.isfinite(survey.rssi[rows, column]))
        if len(heard):
            heard = np.resize(random.permutation(heard), -(-len(heard) // size) * size)
            levels = np.round(survey.rssi[rows[heard], column] + random.normal(0, 2, len(heard))).clip(
                -110, -1
            )
            readings = [
                {"address": a, "rssi": r, "age": 0.1}
                for a, r in zip(addresses[heard], levels.tolist(), strict=True)
            ]
            starts = range(0, len(readings), size)
            found[monitor] = [json.dumps(readings[at : at + size]).encode() for at in starts]
    return found


def body(monitor, readings):
    return b'{"monitor":"%s","radio":"wifi","batch":"%s","readings":%s}' % (
        monitor.encode(),
        secrets.token_hex(12).encode(),
        readings,
    )


class Load:
    """`rate` is readings a second; without one, each connection sends as soon as it is answered."""

    def __init__(
        self, ports, batches, tokens, *, connections=40, rate=None, size=BATCH_READINGS, churn=False
    ):
        self.size, self._churn = size, churn
        self._ports, self._tokens, self._connections, self._rate = ports, tokens, connections, rate
        # One shuffled round of everything, so that each device is heard by all its monitors once a round.
        pairs = [(monitor, readings) for monitor, own in batches.items() for readings in own]
        self._next = itertools.cycle(
            [pairs[index] for index in np.random.default_rng(0).permutation(len(pairs))]
        )
        self._prober = next(iter(batches))
        self.statuses, self.delays_s, self.reads_s = Counter(), [], defaultdict(list)

    async def run(self, seconds, probes=(), *, reads=False):
        """With `probes`, enrolled devices not yet heard, also time their estimates."""
        self._end = time.monotonic() + seconds
        tasks = [self._send(number) for number in range(self._connections)]
        tasks += [self._probe(probes)] if probes else []
        tasks += [self._read(path, every_s) for path, every_s in READS.items() if reads]
        await asyncio.gather(*tasks)
        return self

    async def _send(self, number):
        connection = await Connection.to(self._ports[number % len(self._ports)])
        gap_s = self._connections * self.size / self._rate if self._rate else 0
        due = time.monotonic() + gap_s * number / self._connections
        while (now := time.monotonic()) < self._end:
            if due > now:
                await asyncio.sleep(due - now)
            due += gap_s
            monitor, readings = next(self._next)
            if self._churn:
                readings = readings.replace(b"d4:00:00:00", secrets.token_bytes(4).hex(":").encode())
            status, _ = await connection.ask(
                "POST", "/readings", self._tokens[monitor], body(monitor, readings)
            )
            self.statuses[status] += 1
            if status == 429:
                await asyncio.sleep(1)

    async def _probe(self, probes):
        """From sending a device's first reading until its estimate shows it."""
        connection, waiting, unsent = await Connection.to(self._ports[0]), deque(), deque(probes)
        due = time.monotonic()
        while time.monotonic() < self._end + 10 and (waiting or time.monotonic() < self._end):
            if unsent and due <= (began := time.monotonic()) < self._end:
                due, reading = (
                    began + PROBE_EVERY_S,
                    json.dumps([{"address": unsent[0], "rssi": -60}]).encode(),
                )
                if (await connection.ask("POST", "/readings", body=body(self._prober, reading)))[0] == 200:
                    waiting.append((unsent.popleft(), began))
            while waiting:
                estimate = json.loads(
                    await self._timed(connection, f"/devices/{waiting[0][0]}/estimate", "/devices/…/estimate")
                )
                if estimate["zone"] is None:
                    break
                self.delays_s.append(time.monotonic() - waiting.popleft()[1])
            await asyncio.sleep(0.03)
        self.delays_s += [float("inf")] * len(waiting)

    async def _read(self, path, every_s):
        connection = await Connection.to(self._ports[0])
        while time.monotonic() < self._end:
            await self._timed(connection, path, path)
            await asyncio.sleep(every_s)

    async def _timed(self, connection, path, name):
        began = time.monotonic()
        status, answer = await connection.ask("GET", path)
        assert status == 200, answer
        self.reads_s[name].append(time.monotonic() - began)
        return answer
