from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, inspect, text

from roomprint.runtime.single_machine import SingleMachine
from roomprint.storage.database import Database
from roomprint.storage.models import Base
from roomprint_shared.errors import BadInputError, ConflictError


@pytest.fixture
def database(tmp_path, database_url):
    opened = (
        Database.at_url(database_url)
        if database_url
        else Database.in_file(tmp_path / "db", survives="power loss")
    )
    yield opened
    opened.close()


@pytest.mark.filterwarnings("ignore:.*expression-based index")  # history's query plans test those
def test_the_migrations_make_what_the_models_describe(database):
    database.migrate()
    with database.reading() as db:
        assert compare_metadata(MigrationContext.configure(db.connection()), Base.metadata) == []


def test_a_migration_that_fails_halfway_changes_nothing(database):
    def fail(connection, cursor, statement, *_):
        if "CREATE TABLE surveys" in statement:
            raise RuntimeError("halfway")

    event.listen(database.engine, "before_cursor_execute", fail)
    with pytest.raises(RuntimeError, match="halfway"):
        database.migrate()
    assert inspect(database.engine).get_table_names() == []
    event.remove(database.engine, "before_cursor_execute", fail)
    database.migrate()
    assert "surveys" in inspect(database.engine).get_table_names()


def test_a_database_from_a_newer_version_is_left_alone(database):
    database.migrate()
    with database.writing() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConflictError, match="newer"):
        database.migrate()


@pytest.mark.parametrize(
    "url", ["mysql://user:hunter2@host/db", "hunter2", "postgresql://u:hunter2@host:port/db"]
)
def test_a_wrong_url_is_refused_without_its_password(url):
    with pytest.raises(BadInputError, match="postgresql://") as refusal:
        Database.at_url(url)
    assert "hunter2" not in str(refusal.value)


def test_one_folder_has_one_server_and_only_its_user_can_read_it(flat):
    with pytest.raises(ConflictError, match="another"):
        SingleMachine(flat.settings)
    flat.post("m1", [{"address": "stranger", "rssi": -50}])
    patterns = ("*.db*", "*.key", "journal", "journal/*")
    secrets = [flat.settings.data, *(path for name in patterns for path in flat.settings.data.rglob(name))]
    assert [path for path in secrets if path.stat().st_mode & 0o077] == []


def test_only_a_transaction_that_asks_for_it_is_not_synced(tmp_path):
    levels = []
    with closing(Database.in_file(tmp_path / "file", survives="power loss")) as database:
        for synced in (True, False, True):
            with database.writing(synced=synced) as db:
                levels.append(db.connection().exec_driver_sql("PRAGMA synchronous").scalar())
    assert levels == [2, 1, 2]  # FULL and NORMAL
