import json
import os
import shutil
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import httpx2
import pytest

from tests.daemons import eventually, free_port
from tests.packaging.programs import run, started, tool
from tests.reference import ROOT

PASSWORD = 'p@ss:/w#rd %20$HOME "x"'


@pytest.fixture
def config(tmp_path):
    def check(settings, *options):
        (tmp_path / ".env").write_text(settings)
        (tmp_path / "deploy").symlink_to(ROOT / "deploy")
        shutil.copy(ROOT / "docker-compose.yml", tmp_path)
        command = [tool("docker-compose"), *options, "config", "--format", "json"]
        return json.loads(run(*command, cwd=tmp_path).stdout.replace("$$", "$"))["services"]

    return check


@pytest.mark.parametrize("settings", ["", "ROOMPRINT_DATABASE_PASSWORD="])
def test_there_is_no_default_password(config, settings):
    services = config(settings)
    assert services["server"]["environment"]["PGPASSWORD"] == ""
    assert services["database"]["environment"]["POSTGRES_PASSWORD"] == ""


@pytest.fixture
def start_database(tmp_path):
    """Runs the database's start script on folders of its own, and gives the password that it passes on."""
    entrypoint = tmp_path / "docker-entrypoint.sh"
    entrypoint.write_text('#!/bin/sh\necho 17 >"$PGDATA/PG_VERSION"; printf %s "$POSTGRES_PASSWORD"')
    entrypoint.chmod(0o755)

    def start(folder, password="", check=True):
        (tmp_path / folder).mkdir(exist_ok=True)
        script = (ROOT / "deploy/start-database.sh").read_text().replace("10001", str(os.getuid()))
        settings = {
            "PGDATA": str(tmp_path / folder),
            "POSTGRES_USER": "roomprint",
            "POSTGRES_PASSWORD": password,
        }
        settings["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
        script = script.replace("/run/database-password", str(tmp_path / folder))
        return run("sh", "-c", script, env=settings, check=check)

    return start


def test_each_new_database_gets_a_password_of_its_own_and_keeps_it(start_database, tmp_path):
    password = start_database("one").stdout
    assert len(password) == 48
    assert start_database("one").stdout == password != start_database("two").stdout
    assert (tmp_path / "one/pgpass").read_text() == f"*:*:*:roomprint:{password}\n"
    assert (tmp_path / "one/pgpass").stat().st_mode & 0o777 == 0o600


def test_a_chosen_password_is_used_and_asked_for_if_it_goes_missing(start_database, tmp_path):
    assert start_database("one", PASSWORD).stdout == PASSWORD
    refused = start_database("one", check=False)
    assert refused.returncode == 1
    assert "ROOMPRINT_DATABASE_PASSWORD" in refused.stderr
    assert not (tmp_path / "one/pgpass").exists()


def test_the_lan_reaches_the_server_and_not_the_database(config):
    services = config(f"ROOMPRINT_DATABASE_PASSWORD='{PASSWORD}'")
    assert services.keys() == {"server", "database"}
    server, database = services["server"], services["database"]
    assert [(port.get("host_ip"), port["published"], port["target"]) for port in server["ports"]] == [
        (None, "8000", 8000)
    ]
    assert "ports" not in database
    assert server["environment"]["PGPASSWORD"] == database["environment"]["POSTGRES_PASSWORD"] == PASSWORD
    assert server["environment"].get("ROOMPRINT_ADMIN_TOKEN") is None
    written = [volume for volume in server["volumes"] + database["volumes"] if not volume.get("read_only")]
    assert [(volume["type"], volume["source"]) for volume in written] == [
        ("volume", name) for name in ("data", "database", "password")
    ]
    assert (ROOT / server["build"]["context"] / server["build"]["dockerfile"]).is_file()


def test_other_settings_reach_the_server(config):
    settings = {"ROOMPRINT_MQTT_URL": "mqtt://broker", "ROOMPRINT_ADMIN_TOKEN": "chosen-by-the-operator"}
    lines = "".join(f"{name}={value}\n" for name, value in settings.items())
    assert settings.items() <= config(lines)["server"]["environment"].items()


def test_the_tls_profile_adds_a_proxy_and_can_close_the_plain_port(config):
    services = config("ROOMPRINT_LISTEN=127.0.0.1:8000", "--profile", "tls")
    assert services["server"]["ports"][0]["host_ip"] == "127.0.0.1"
    assert "443" in [port["published"] for port in services["proxy"]["ports"]]
    assert (ROOT / services["proxy"]["volumes"][0]["source"]).is_file()


def test_the_cluster_profile_adds_a_replica_workers_and_nats_that_the_lan_cannot_reach(config):
    url = "nats://nats:4222"
    services = config(f"ROOMPRINT_NATS_URL={url}\nCOMPOSE_PROFILES=cluster,tls")
    assert {
        services[name]["environment"]["ROOMPRINT_NATS_URL"] for name in ("server", "replica", "worker")
    } == {url}
    assert [volume["source"] for volume in services["worker"]["volumes"]] == ["password"]
    assert services["worker"]["command"] == ["roomprint", "work"]
    assert services["proxy"]["environment"]["ROOMPRINT_REPLICAS"] == "replica:8000"
    assert {name for name, service in services.items() if service.get("ports")} == {"server", "proxy"}


@pytest.mark.parametrize("domain", ["localhost", "127.0.0.1"])
def test_the_proxy_streams_events_over_tls_and_logs_no_token(tmp_path, domain):
    received = Event()

    class Events(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: 1\n\n")
            received.wait(30)  # a proxy that buffers would hold the event back until this ends

    upstream = ThreadingHTTPServer(("127.0.0.1", 0), Events)
    Thread(target=upstream.serve_forever, daemon=True).start()
    port = free_port()
    local = f"admin off\ndefault_bind 127.0.0.1\nhttp_port {free_port()}\nhttps_port {port}"
    text = (ROOT / "deploy/Caddyfile").read_text().replace("admin off", local)
    (tmp_path / "Caddyfile").write_text(text.replace("server:8000", f"127.0.0.1:{upstream.server_port}"))
    settings = {"ROOMPRINT_DOMAIN": domain, "ROOMPRINT_TLS": "internal"}
    folders = {"XDG_DATA_HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    log = tmp_path / "caddy.log"
    with started(tool("caddy"), "run", "--config", tmp_path / "Caddyfile", log=log, env=settings | folders):
        eventually(lambda: "certificate obtained successfully" in log.read_text())
        trust = ssl.create_default_context(cafile=tmp_path / "caddy/pki/authorities/local/root.crt")
        transport = httpx2.HTTPTransport(verify=trust, retries=3)
        with httpx2.Client(base_url=f"https://{domain}:{port}", transport=transport, timeout=10) as http:
            with http.stream("GET", "/events") as response:
                assert next(response.iter_lines()) == "data: 1"
            received.set()
            upstream.shutdown()
            upstream.server_close()
            assert http.post("/find3/secret-token/passive").status_code == 502
    assert "connection refused" in log.read_text()
    assert "secret-token" not in log.read_text()
