"""Webhooks and backups of real servers, on both databases."""

import threading
from contextlib import closing
from uuid import uuid4

from typer.testing import CliRunner

from roomprint.cli.app import app
from tests.daemons import Server, eventually
from tests.harness import MONITORS, ROOMS, TAG, survey_table
from tests.peers import Receiver


def furnish(site):
    site.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    site.request("POST", "/surveys?radio=ble", content=survey_table())
    site.call("PUT", "/devices/tag", {"address": TAG})


def hear(site, room):
    for monitor, rssi in zip(MONITORS, ROOMS[room], strict=True):
        batch = {"monitor": monitor, "radio": "ble", "batch": uuid4().hex}
        assert site.call("POST", "/readings", batch | {"readings": [{"address": TAG, "rssi": rssi}]})[
            "accepted"
        ]


def walk_to(site, room):
    def events_once_there():
        hear(site, room)
        events = site.call("GET", "/events", device="tag")["events"]
        return events and (events[-1]["kind"], events[-1]["zone"]) == ("enter", room) and events

    return eventually(events_once_there)


def roomprint(command, file, server):
    environment = {"ROOMPRINT_DATABASE_URL": server.options["env"]["ROOMPRINT_DATABASE_URL"]}
    arguments = [command, str(file), "--data", str(server.data)]
    assert CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False).exit_code == 0


def test_webhooks_outlast_a_kill_and_a_stalled_receiver_delays_no_batch(tmp_path, postgres):
    server = Server(tmp_path, database_url=postgres.new_database())
    with Receiver() as receiver, Receiver() as stalled, server, closing(server.site()) as site:
        furnish(site)
        kinds = {"kinds": ["enter", "leave"]}
        site.call("PUT", "/webhooks/a", {"url": f"{stalled.url}/slow", **kinds})
        site.call("PUT", "/webhooks/b", {"url": receiver.url, **kinds})
        receiver.status = 503
        walk_to(site, "kitchen")
        eventually(lambda: stalled.posts and receiver.posts)
        events = walk_to(site, "study")
        server.kill()
        receiver.status = 200
        stalled.hurry.set()
        server.start()
        eventually(lambda: len(receiver.events()) >= len(events))
        assert receiver.events()[: len(events)] == [{"site": "home", **event} for event in events]
        eventually(lambda: events[-1]["id"] in [event["id"] for event in stalled.events("/slow")])


def test_a_serving_site_moves_from_sqlite_to_postgresql_and_back(tmp_path, postgres):
    urls = (None, postgres.new_database(), None)
    servers = [Server(tmp_path / str(number), database_url=url) for number, url in enumerate(urls)]
    before, file = [], None
    for server, room in zip(servers, ROOMS, strict=True):
        if file:
            roomprint("restore", file, server)
        with server, closing(server.site()) as site:
            if not file:
                furnish(site)
            events = walk_to(site, room)
            assert events[: len(before)] == before
            assert site.request("GET", "/surveys/1/table").text == survey_table()
            site.call("PUT", f"/zones/beside the {room}", {})
            before, file = events, tmp_path / f"{room}.gz"
            saving = threading.Thread(target=roomprint, args=("backup", file, server))
            saving.start()
            eventually(lambda site=site, room=room, saving=saving: hear(site, room) or not saving.is_alive())
            assert file.exists()
