"""A real recording, replayed by the real agent over HTTP into the real server."""

from tests.agent.replaying import set_up, watch_replay
from tests.daemons import Server
from tests.real.house import House, write_readings

STAY_S = 15
# The wristbands jump between rooms here, which nobody walking does, so the tracker is given time to follow.
SETTLED_S = 9


def test_wristbands_are_placed_in_the_right_rooms(tmp_path):
    """In real time: the start of each of the 16 stays, with the four wristbands side by side."""
    house = House()
    rows = [
        row._replace(time=1_500_000_000 + number * STAY_S + row.time - began)
        for device in house.devices
        for number, began in enumerate(house.stays(device).values())
        for row in house.readings
        if row.device == device and began <= row.time < began + STAY_S
    ]
    with Server(tmp_path) as server:
        set_up(server.site(), house.survey_csv, house.devices)
        seen = watch_replay(server, "home", write_readings(tmp_path / "readings.csv", rows))

    routes = {device: list(house.stays(device)) for device in house.devices}
    judged = [
        (device, int(time // STAY_S), zone)
        for (time, device), zone in seen.items()
        if 0 <= time < 4 * STAY_S and time % STAY_S >= SETTLED_S
    ]
    assert len({(device, stay) for device, stay, _ in judged}) == 16

    def share_right(shift):
        return sum(zone == routes[device][(stay + shift) % 4] for device, stay, zone in judged) / len(judged)

    assert share_right(0) >= 0.9
    assert share_right(1) <= 0.1  # the control: the room that each goes to next
