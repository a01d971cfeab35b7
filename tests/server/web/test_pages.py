import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from roomprint import web
from roomprint.operations.maps.previews import Preview
from roomprint.science.diagnostics import Diagnosis, Views
from roomprint.science.evaluation import Comparison

WEB = Path(web.__file__).parent
STATIC = WEB / "static"
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def test_every_file_is_served_without_a_token_and_under_the_policy(harness):
    files = {f"/web/{file.relative_to(STATIC).as_posix()}": file for file in STATIC.rglob("*.*")}
    for path, file in {"/": STATIC / "index.html", **files}.items():
        answer = harness.http.get(path)
        assert answer.content == file.read_bytes()
        assert answer.headers["content-type"].startswith(MEDIA_TYPES[file.suffix])
        policy = answer.headers["content-security-policy"]
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
            policy.split("; ")
        )
        assert "unsafe" not in policy
        assert "set-cookie" not in answer.headers


def test_an_unchanged_file_is_checked_but_not_sent_again(harness):
    first = harness.http.get("/web/js/main.js")
    assert first.headers["cache-control"] == "no-cache"
    assert (
        harness.http.get("/web/js/main.js", headers={"If-None-Match": first.headers["etag"]}).status_code
        == 304
    )


@pytest.mark.parametrize(
    "path",
    [
        "/nothing",
        "/web/",
        "/web/js",
        "/web/no.js",
        "/web/%2e%2e/__init__.py",
        "/web/a%00b",
        "/web/" + "a" * 300,
    ],
)
def test_any_other_path_gets_the_one_error_shape(harness, path):
    answer = harness.http.get(path)
    assert (answer.status_code, answer.json()["error"]["code"]) == (404, "not_found")


def test_the_pages_are_no_part_of_the_api(harness):
    assert not [path for path in harness.app.openapi()["paths"] if path == "/" or path.startswith("/web")]


def test_every_module_is_used_and_comes_from_this_server():
    reached, waiting = set(), [STATIC / "js" / "main.js"]
    while waiting:
        if (module := waiting.pop().resolve()) not in reached:
            reached.add(module)
            waiting += [
                module.parent / path for path in re.findall(r'from "(.+?)";', module.read_text("utf-8"))
            ]
    assert reached == {module.resolve() for module in STATIC.rglob("*.js")}


def test_the_pages_types_name_only_fields_that_the_server_sends(harness):
    class Results(BaseModel):
        all: tuple[Diagnosis, Views, Comparison, Preview]

    fields = {}
    schemas = [
        *harness.app.openapi()["components"]["schemas"].items(),
        *Results.model_json_schema()["$defs"].items(),
    ]
    for name, schema in schemas:
        fields.setdefault(name.split("__")[-1].split("-")[0], set()).update(schema.get("properties", ()))
    declared = "".join(file.read_text("utf-8") for file in WEB.glob("types/*") if file.name != "pages.d.ts")
    interfaces = re.findall(r"^  interface (\w+).*?\{$(.*?)^  \}", declared, re.MULTILINE | re.DOTALL)
    assert len(interfaces) == declared.count("interface ") > 0
    for name, body in interfaces:
        assert set(re.findall(r"^    (\w+)\??:", body, re.MULTILINE)) <= fields[name], name
