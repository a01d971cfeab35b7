import httpx2
import pytest

from roomprint_shared.errors import ConflictError, UnavailableError
from tests.daemons import Postgres, Server, eventually
from tests.harness import TAG, Harness
from tests.traffic import Traffic, answer, furnish, stored_batches


def test_the_server_outlives_its_database_going_away(tmp_path):
    def entered():
        page = answer(site, "/events", kind="enter") or {"events": []}
        return [event["zone"] for event in page["events"] if event["zone"] != "hall"]

    where = {TAG: "study"}
    with Postgres() as postgres, Server(tmp_path, database_url=postgres.url()) as server:
        site = server.site()
        furnish(site, {"tag": TAG})
        with Traffic([server.site()], where, period_s=0.1) as traffic:
            eventually(entered)
            postgres.crash()
            assert "the database cannot be used" in eventually(lambda: traffic.refusals)[0]
            assert httpx2.get(f"{server.url}/healthz").status_code == 503
            with pytest.raises(UnavailableError):
                site.call("PUT", "/zones/attic", {})
            assert site.call("GET", "/devices/tag/estimate")["zone"] == "study"

            postgres.start()
            where[TAG] = "kitchen"
            eventually(lambda: entered() == ["study", "kitchen"])
        stored = stored_batches(server.data, postgres.url())
    assert traffic.acknowledged <= stored.keys()
    assert set(stored.values()) == {1}
    assert "Traceback" not in server.log.read_text()


def test_two_servers_do_not_track_the_same_database(tmp_path, postgres):
    url = postgres.new_database()
    with Harness(tmp_path / "first", url), pytest.raises(ConflictError, match="ROOMPRINT_NATS_URL"):
        Harness(tmp_path / "second", url).__enter__()
    with Harness(tmp_path / "third", url) as later:
        later.call("PUT", "", {})
