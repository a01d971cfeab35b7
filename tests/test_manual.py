"""The manual names everything that a user can call or set, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from roomprint.cli import app as server_cli
from roomprint.integrations.logs import LogSettings
from roomprint.integrations.mqtt.settings import MqttSettings
from roomprint.operations.site.monitors import MonitorChange
from roomprint.operations.site.settings import Retention, SiteSettings
from roomprint_agent.cli import app as agent_cli
from roomprint_agent.settings import Settings as AgentSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
REFERENCE = "\n".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
PROGRAMS = {"roomprint": server_cli, "roomprint-agent": agent_cli}
SITE = "/api/v1/sites/{}"
# Compose passes this to its own proxy.
INTERNAL_VARIABLES = {"ROOMPRINT_REPLICAS"}


def anonymous(path):
    return re.sub(r"\{\w+\}", "{}", path)


def test_every_route_is_in_the_reference(harness):
    """Written as `GET /zones` or as `GET`, `PUT /zones/{name}`."""
    named = set()
    for methods, path in re.findall(r"`((?:[A-Z]+`, `)*[A-Z]+) (/[^`? ]*)", REFERENCE):
        for method in methods.split("`, `"):
            named |= {(method, anonymous(path)), (method, SITE + anonymous(path))}
    paths = harness.app.openapi()["paths"]
    routes = {(method.upper(), anonymous(path)) for path in paths for method in paths[path]}
    assert len(routes) > 50
    assert sorted(routes - named) == []


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_command_is_in_the_reference(program):
    commands = get_command(PROGRAMS[program].app).commands
    assert [name for name in commands if not re.search(rf"`{program} {name}[ `]", REFERENCE)] == []


@pytest.mark.parametrize("program", PROGRAMS)
def test_help_lists_every_command_under_a_task(program):
    cli = PROGRAMS[program]
    shown = CliRunner().invoke(cli.app, ["--help"], env={"NO_COLOR": "1"}).output
    assert re.findall(r"─ (\w[\w ,]+) ─", shown) == ["Options", *cli.SECTIONS], (
        "add it to SECTIONS in cli/app.py"
    )


def test_every_setting_is_in_the_reference():
    sources = [ROOT / "docker-compose.yml", *ROOT.glob("deploy/*")]
    sources += [file for package in ("server", "agent", "shared") for file in ROOT.glob(f"{package}/**/*.py")]
    variable = re.compile(r"ROOMPRINT_[A-Z_]*[A-Z]\b")
    used = {name for file in sources if file.is_file() for name in variable.findall(file.read_text())}
    used |= {f"ROOMPRINT_{name.upper()}" for name in LogSettings.model_fields | MqttSettings.model_fields}
    assert sorted(used - INTERNAL_VARIABLES - set(variable.findall(REFERENCE))) == []
    models = SiteSettings, Retention, MonitorChange, AgentSettings
    assert [name for model in models for name in model.model_fields if f"`{name}`" not in REFERENCE] == []


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """The ids that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_a_page_and_a_heading():
    broken, linked = [], set()
    for page in PAGES:
        for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose(page)):
            file, _, anchor = link.partition("#")
            target = (page.parent / file).resolve() if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
            if page.name == "README.md":
                linked.add(target)
    assert broken == []
    assert [page.name for page in PAGES[1:] if page not in linked] == [], "the README lists every page"
