from roomprint_shared.client import SiteClient
from tests.daemons import eventually, free_port
from tests.packaging.programs import started
from tests.reference import ROOT


def test_make_serve_prints_a_sign_in_link_once_and_keeps_its_data(tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    settings = {
        "ROOMPRINT_HOST": "127.0.0.1",
        "ROOMPRINT_PORT": str(port),
        "ROOMPRINT_DATA": str(tmp_path / "data"),
    }

    def serving(log):
        server = started("make", "-C", ROOT, "serve", log=log, env=settings)
        server.port = port
        return server

    with serving(log := tmp_path / "first.log"):
        token = eventually(lambda: log.read_text().partition(f"{url}/#token=")[2]).split()[0]
        SiteClient(url, "home", token).call("PUT", json={})
    with serving(log := tmp_path / "second.log"):
        assert SiteClient(url, "home", token).call("GET")["name"] == "home"
    assert "token" not in log.read_text()
