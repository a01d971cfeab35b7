"""Generated and hostile requests against a real server of our own, under a memory cap."""

import gzip
import io
import resource
import socket
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import httpx2
import pytest

from roomprint.operations.jobs.runner import AWAITED_S
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.files import MAX_BYTES
from tests.daemons import ADMIN_TOKEN, Server
from tests.harness import TAG
from tests.traffic import furnish

# On top of what the idle server holds. Each bomb below would take a gigabyte or more if it were unpacked.
SPARE_BYTES = 600 * 2**20
SCHEMATHESIS = """
[parameters]
site = "home"
radio = "ble"
"""


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("capped")) as server:
        furnish(server.site(), {"tag": TAG})
        data_pages = int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[5])
        cap = data_pages * resource.getpagesize() + SPARE_BYTES
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield server
        assert "Traceback" not in server.log.read_text()


def gzip_bomb():
    return gzip.compress(b"zone,m1\n") + gzip.compress(b"a,-50\n" * 2**20) * 400


def workbook_bomb():
    out = io.BytesIO()
    with (
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        for _ in range(1_024):
            sheet.write(b" " * 2**20)
    return out.getvalue()


def picture_bomb(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress(bytes(side * (side // 8 + 1))))
        + chunk(b"IEND", b"")
    )


SURVEY, PLAN, READINGS = ("POST", "/surveys?radio=ble"), ("PUT", "/floors/1/plan"), ("POST", "/readings")
BATCH = b'{"monitor": "m1", "radio": "ble", "batch": "1", "readings": [{"address": "a", %s}]}'


@pytest.mark.parametrize(
    ("route", "body"),
    [
        pytest.param(SURVEY, gzip_bomb, id="over-compressed table"),
        pytest.param(SURVEY, workbook_bomb, id="over-compressed workbook"),
        pytest.param(SURVEY, lambda: b"zone,m1\n" + b"," * (MAX_BYTES - 100), id="one endless row"),
        pytest.param(SURVEY, lambda: b"zone,m1\n" + b"a,-5\n" * (MAX_BYTES // 6), id="endless rows"),
        pytest.param(SURVEY, lambda: b"x,y,m1\ninf,0,-50\n1e999,nan,-60\n", id="infinite positions"),
        pytest.param(PLAN, lambda: picture_bomb(9_000), id="large picture"),
        pytest.param(PLAN, lambda: picture_bomb(24_000), id="huge picture"),
        pytest.param(READINGS, lambda: BATCH % b'"rssi": NaN', id="NaN"),
        pytest.param(READINGS, lambda: BATCH % b'"rssi": -50, "age": Infinity', id="infinity"),
        pytest.param(READINGS, lambda: BATCH % (b'"rssi": ' + b"[" * 500 + b"]" * 500), id="nesting"),
    ],
)
def test_it_is_refused_and_the_server_goes_on(capped, route, body):
    site = capped.site()
    with pytest.raises(BadInputError):
        site.request(*route, content=body())
    assert len(site.call("GET", "/surveys")["surveys"]) == 1


@pytest.mark.parametrize("length", [10**11, 100])
def test_a_body_that_is_oversized_is_refused_unsent_and_one_cut_short_stores_nothing(capped, length):
    with socket.create_connection(("127.0.0.1", capped.port)) as connection:
        head = f"Host: x\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\nContent-Length: {length}\r\n\r\n"
        connection.sendall(f"POST /api/v1/sites/home/surveys?radio=ble HTTP/1.1\r\n{head}".encode())
        connection.sendall(b"zone,m1\na,-50\n")
        if length > MAX_BYTES:
            assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert len(capped.site().call("GET", "/surveys")["surveys"]) == 1


def test_no_generated_request_is_a_server_error(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS)
    with Server(tmp_path) as server:
        furnish(server.site(), {"tag": TAG})
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += [
            "--header",
            f"Authorization: Bearer {ADMIN_TOKEN}",
            "--phases",
            "fuzzing",
            "--max-examples",
            "12",
        ]
        command += ["--checks", "not_a_server_error,response_schema_conformance,status_code_conformance"]
        command += ["--seed", "1", "--suppress-health-check", "all", "--generation-database", "none"]
        command += ["--request-timeout", str(AWAITED_S)]  # a prediction waits for a process of low priority
        # The stream never ends; without the site the rest would all be 404; and a generated webhook or
        # notifier would have the server call a host that is not ours.
        skipped = ("stream_events", "delete_site", "put_webhook", "put_notifier")
        command += ["--exclude-operation-id-regex", f"^({'|'.join(skipped)})_"]
        described = httpx2.get(f"{server.url}/openapi.json").text
        assert all(f'"{name}_api' in described for name in skipped)
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout[-6_000:] + server.log.read_text()[-6_000:]
        assert server.site().call("GET", "/webhooks") == {"webhooks": []}
    assert "Traceback" not in server.log.read_text()
