import psycopg
from psycopg import sql

from tests.daemons import Postgres, Server

PASSWORD = "p@ss:/w#rd %20$HOME 'é\""


def test_any_password_works_when_given_as_docker_compose_gives_it(tmp_path, monkeypatch):
    with Postgres() as postgres:
        with psycopg.connect(postgres.url(), autocommit=True) as admin:
            admin.execute(sql.SQL("CREATE ROLE roomprint LOGIN PASSWORD {}").format(PASSWORD))
            admin.execute("CREATE DATABASE roomprint OWNER roomprint")
            (postgres.folder / "data/pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
            admin.execute("SELECT pg_reload_conf()")
        url = f"postgresql://roomprint@127.0.0.1:{postgres.port}/roomprint"

        monkeypatch.setenv("PGPASSWORD", "wrong")
        refused = Server(tmp_path / "refused", database_url=url).start(wait=False)
        try:
            assert refused.process.wait(60) == 1
        finally:
            refused.kill()
        assert "password authentication failed" in refused.log.read_text()

        monkeypatch.setenv("PGPASSWORD", PASSWORD)
        with Server(tmp_path / "admitted", database_url=url) as server:
            assert server.site().call("PUT", json={})["name"] == "home"
