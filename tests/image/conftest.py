import shutil

import pytest

from tests.image.buildah import Images


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    images = Images(folder)
    images.build_server()
    yield images
    shutil.rmtree(folder)
