"""One word per concept: a class's name tells a reader which class it is."""

import re
from collections import Counter

from tests.reference import ROOT


def test_no_two_classes_share_a_name():
    files = (file for package in ("server", "agent", "shared") for file in ROOT.glob(f"{package}/**/*.py"))
    names = Counter(name for file in files for name in re.findall(r"(?m)^class (\w+)", file.read_text()))
    assert len(names) > 300
    assert [name for name, count in names.items() if count > 1] == []
