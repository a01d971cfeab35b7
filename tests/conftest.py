import os
import shutil

# Test processes already fill the cores; more threads in each only fight over them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="store in a PostgreSQL started for the run")


@pytest.fixture(scope="session")
def postgres():
    from tests.daemons import Postgres

    # Hundreds of databases that are each used for a second need neither.
    with Postgres(autovacuum="off", fsync="off") as cluster:
        yield cluster


@pytest.fixture
def database_url(request):
    """None for SQLite; with --postgres, an empty database."""
    return (
        request.getfixturevalue("postgres").new_database() if request.config.getoption("postgres") else None
    )


@pytest.fixture(scope="session")
def migrated_folder(tmp_path_factory):
    """An empty data folder. Copying it is much quicker than running the migrations for every test."""
    from roomprint.settings import ServerSettings
    from roomprint.storage.data_folder import open_database

    folder = tmp_path_factory.mktemp("migrated") / "data"
    open_database(ServerSettings(data=folder, database_url=None)).close()
    return folder


@pytest.fixture(scope="session")
def migrated_url(postgres):
    """The same for PostgreSQL."""
    from roomprint.settings import ServerSettings
    from roomprint.storage.data_folder import open_database

    open_database(ServerSettings(database_url=(url := postgres.new_database()))).close()
    return url


@pytest.fixture
def harness(request, tmp_path):
    from tests.harness import Harness

    fixture, database_url = request.getfixturevalue, None
    if request.config.getoption("postgres"):
        database_url = fixture("postgres").new_database(copy_of=fixture("migrated_url"))
    else:
        shutil.copytree(fixture("migrated_folder"), tmp_path / "data")
    with Harness(tmp_path / "data", database_url) as opened:
        yield opened


@pytest.fixture
def flat(harness):
    """A harness whose site has a map of three rooms, and one enrolled device."""
    return harness.furnished()
