from pathlib import Path

from tests.reference import ROOT


def test_the_build_context_is_what_the_image_copies_and_no_more():
    lines = (ROOT / "deploy/Dockerfile").read_text().splitlines()
    copies = [line.split()[1:-1] for line in lines if line.startswith("COPY ") and "--from" not in line]
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    assert {rule[1:] for rule in rules if rule.startswith("!")} == {
        Path(source).parts[0] for sources in copies for source in sources
    }
