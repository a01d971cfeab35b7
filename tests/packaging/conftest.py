import pytest

from tests.packaging.programs import UV, run
from tests.reference import ROOT


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Built by way of the source archive, as a release is."""
    folder = tmp_path_factory.mktemp("dist")
    run(UV, "build", "--quiet", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))
