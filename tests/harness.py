"""The whole server in the test's own process, with a clock that moves only when the test says so."""

import itertools
from contextlib import ExitStack

from fastapi.testclient import TestClient

from roomprint.api.app import create_app
from roomprint.runtime.single_machine import SingleMachine
from roomprint.settings import ServerSettings
from roomprint.storage.clock import Clock
from roomprint.storage.encrypted_file import EncryptedFile
from tests.daemons import ADMIN_TOKEN

SITE = "/api/v1/sites/home"
NOON = 1_800_014_400.0  # UTC, far from a change of pseudonym key
TAG = "c0:ff:ee:00:00:01"
STRANGER = "d4:11:22:33:44:55"
MONITORS = ("m1", "m2", "m3")
# A flat of three rooms in a row, 5 m wide each, with a monitor in each.
ROOMS = {"kitchen": (-45, -65, -80), "hall": (-65, -45, -65), "study": (-80, -65, -45)}


def survey_table(rooms=ROOMS, *, zones=True, positions=True, monitors=MONITORS, device="phone"):
    """Two visits to each room, an hour apart, with three points each."""
    header = ["zone"] * zones + ["x", "y"] * positions + ["device", "time", *monitors]
    lines = [",".join(header)]
    for visit, (number, (room, levels)), step in itertools.product(
        (0, 1), enumerate(rooms.items()), range(3)
    ):
        place = [room] * zones + [5 * number + 1.5 + step, 2 + visit] * positions
        noisy = [level + (step + visit + column) % 3 - 1 for column, level in enumerate(levels)]
        time = 1_700_000_000 + 3_600 * visit + 10 * number + step
        lines.append(",".join(map(str, [*place, device, time, *noisy])))
    return "\n".join(lines) + "\n"


def box(left, right):
    return [[left, 0], [right, 0], [right, 5], [left, 5]]


def stored_bytes(folder):
    """All that can be read from a data folder's files, but for the pseudonym keys."""

    def contents(path):
        with EncryptedFile(path, "r") if path.suffix == ".rows" else path.open("rb") as file:
            return file.read()

    return b"".join(contents(path) for path in folder.rglob("*") if path.is_file() and path.suffix != ".key")


class Harness:
    """Paths that do not begin with /api or /healthz are under the site "home"."""

    app = None  # preparing its routes takes longer than most tests do, so all harnesses share one

    def __init__(self, data, database_url=None):
        self.settings = ServerSettings(data=data, database_url=database_url, admin_token=ADMIN_TOKEN)
        self.now = NOON  # the wall clock; to add to it is to let time pass
        self._jumped_s = self._asleep_s = 0
        self._batches = itertools.count()

    def __enter__(self):
        self._stack = ExitStack()
        clock = Clock(lambda: self.now, self._uptime, lambda: self._uptime() - self._asleep_s)
        self.runtime = SingleMachine(self.settings, clock, lambda work, progress: work(progress))
        self._stack.callback(self.runtime.close)
        self.runtime.catch_up()
        self._loops = [
            *self.runtime.loops,
            self.runtime.new_counting(),
            self.runtime.new_maintenance(),
            self.runtime.new_alerting(),
            self.runtime.new_learning(),
        ]
        self.app = Harness.app = Harness.app or create_app(self.runtime)
        self.app.state.runtime = self.runtime
        self.http = self._stack.enter_context(TestClient(self.app))
        return self

    def __exit__(self, *_):
        self._stack.close()

    def restart(self):
        self.__exit__()
        self.__enter__()

    def request(self, method, path="", json=None, *, token=ADMIN_TOKEN, **options):
        url = path if path.startswith(("/api", "/healthz")) else SITE + path
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.http.request(
            method, url, json=json, headers=headers | options.pop("headers", {}), **options
        )

    def call(self, method, path="", json=None, **options):
        response = self.request(method, path, json, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def get(self, path="", **params):
        return self.call("GET", path, params=params)

    def refused(self, status, method, path="", json=None, **options):
        """The message of a request that must fail."""
        response = self.request(method, path, json, **options)
        assert response.status_code == status, response.text
        assert response.json()["error"].keys() - {"fields"} == {"code", "message"}
        return response.json()["error"]["message"]

    def token(self, role, **fields):
        return self.call("POST", "/tokens", {"role": role, **fields})["token"]

    def upload(self, table, radio="ble"):
        survey = self.call("POST", f"/surveys?radio={radio}", content=table)
        self.work()
        return survey

    def furnished(self):
        # Tuning has its own tests, and would be most of the time of these.
        self.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
        self.upload(survey_table())
        self.call("PUT", "/devices/tag", {"address": TAG})
        return self

    def work(self):
        """One round of all background work."""
        for loop in self._loops:
            loop.work()

    def wait(self, seconds):
        self.now += seconds
        self.work()

    def jump(self, seconds):
        """Set the wall clock forward or back. No time passes."""
        self.now += seconds
        self._jumped_s += seconds

    def suspend(self, seconds):
        self.now += seconds
        self._asleep_s += seconds

    def _uptime(self):
        return self.now - self._jumped_s

    def post(self, monitor, readings=(), *, radio="ble", token=ADMIN_TOKEN, **fields):
        batch = {"monitor": monitor, "radio": radio, "batch": f"b{next(self._batches)}", "readings": readings}
        return self.call("POST", "/readings", batch | fields, token=token)

    def hear(self, places, seconds=8, *, step=1, monitors=MONITORS, radio="ble", **extra):
        """For so many seconds, monitors report devices in rooms: {address: room, or a level per monitor}."""
        for _ in range(0, seconds, step):
            for monitor in monitors:
                levels = {
                    address: ROOMS.get(at, at)[MONITORS.index(monitor)] for address, at in places.items()
                }
                readings = [{"address": a, "rssi": rssi, "age": 0.2, **extra} for a, rssi in levels.items()]
                self.post(monitor, readings, radio=radio)
            self.wait(step)

    def estimate(self, name="tag"):
        return self.get(f"/devices/{name}/estimate")

    def counts(self):
        return {zone["zone"]: zone["devices"] for zone in self.get("/occupancy")["zones"] if zone["devices"]}

    def events(self, **params):
        found = self.get("/events", **params)["events"]
        return [(event["kind"], event["zone"] or event["monitor"]) for event in found]

    def job(self, path, request=None):
        """Run a job to its end."""
        number = self.call("POST", path, request)["id"]
        self.work()
        return self.get(f"/jobs/{number}")

    def everything_stored(self):
        """All bytes that the server keeps, but for the pseudonym keys."""
        if self.settings.database_url is None:
            return stored_bytes(self.settings.data)
        from sqlalchemy import MetaData

        tables = MetaData()
        with self.runtime.store.database.reading() as db:
            tables.reflect(db.connection())
            return repr([db.execute(table.select()).all() for table in tables.sorted_tables]).encode()
