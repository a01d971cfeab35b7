import json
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
    def check(settings, *options, check=True):
        (tmp_path / ".env").write_text(settings)
        (tmp_path / "deploy").symlink_to(ROOT / "deploy")
        shutil.copy(ROOT / "docker-compose.yml", tmp_path)
        command = [tool("docker-compose"), *options, "config", "--format", "json"]
        done = run(*command, cwd=tmp_path, check=check)
        return json.loads(done.stdout.replace("$$", "$"))["services"] if check else done

    return check


@pytest.mark.parametrize("settings", ["", "ROOMPRINT_DATABASE_PASSWORD="])
def test_there_is_no_default_password(config, settings):
    done = config(settings, check=False)
    assert done.returncode != 0
    assert "ROOMPRINT_DATABASE_PASSWORD" in done.stderr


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
    assert [volume["type"] for volume in server["volumes"] + database["volumes"]] == ["volume", "volume"]
    assert (ROOT / server["build"]["context"] / server["build"]["dockerfile"]).is_file()


def test_other_settings_reach_the_server(config):
    settings = {"ROOMPRINT_MQTT_URL": "mqtt://broker", "ROOMPRINT_ADMIN_TOKEN": "chosen-by-the-operator"}
    lines = "".join(f"{name}={value}\n" for name, value in settings.items())
    assert (
        settings.items() <= config(f"{lines}ROOMPRINT_DATABASE_PASSWORD=x")["server"]["environment"].items()
    )


def test_the_tls_profile_adds_a_proxy_and_can_close_the_plain_port(config):
    services = config("ROOMPRINT_DATABASE_PASSWORD=x\nROOMPRINT_LISTEN=127.0.0.1:8000", "--profile", "tls")
    assert services["server"]["ports"][0]["host_ip"] == "127.0.0.1"
    assert "443" in [port["published"] for port in services["proxy"]["ports"]]
    assert (ROOT / services["proxy"]["volumes"][0]["source"]).is_file()


def test_the_cluster_profile_adds_a_replica_workers_and_nats_that_the_lan_cannot_reach(config):
    url = "nats://nats:4222"
    services = config(
        f"ROOMPRINT_DATABASE_PASSWORD=x\nROOMPRINT_NATS_URL={url}\nCOMPOSE_PROFILES=cluster,tls"
    )
    assert {
        services[name]["environment"]["ROOMPRINT_NATS_URL"] for name in ("server", "replica", "worker")
    } == {url}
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
