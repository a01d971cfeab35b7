"""One scanner's buffer and health, with time given and not waited for."""

from custom_components.roomprint.monitor import DEAF_AFTER_S, MAX_AGE_S, MAX_WAITING, Heard, ScannerMonitor
from roomprint_shared.wire import Batch
from tests.home_assistant.home import FLAGS

TAG = "C0:FF:EE:00:00:01"


def test_an_outage_keeps_the_newest_readings_and_a_batch_keeps_its_id():
    monitor = ScannerMonitor("proxy")
    monitor.hear(Heard(TAG, -50, None, 0))
    first = monitor.batch(1)
    for number in range(3 * MAX_WAITING):
        monitor.hear(Heard(TAG, -60, None, number / 10))
    assert (monitor.backlog, monitor.dropped) == (MAX_WAITING + 1, 2 * MAX_WAITING)
    again = monitor.batch(600)
    assert (again["batch"], again["readings"][0]["age"]) == (first["batch"], 600)
    assert monitor.batch(MAX_AGE_S)["readings"] == []
    monitor.settle(accepted=True)
    batch = Batch(monitor="proxy", radio="ble", health=monitor.health(None, ()), **monitor.batch(600))
    assert (batch.batch != first["batch"], len(batch.readings), batch.readings[-1]["age"]) == (
        True,
        MAX_WAITING,
        0.1,
    )


async def test_a_scanner_that_stops_hearing_everything_is_deaf_and_one_in_a_quiet_room_is_not(home):
    await home.plug_in("Hall")
    await home.plug_in("Kitchen")
    quiet, hung = home.proxies.values()
    addresses = [f"C0:00:00:00:00:0{number}" for number in range(4)]
    for proxy in (quiet, hung):
        for address in addresses:
            proxy.hear(address, -70, FLAGS, ago_s=DEAF_AFTER_S + 1)
    assert ScannerMonitor("").health(quiet, chosen=addresses[:2])["listening"]
    monitor = ScannerMonitor("")
    assert "hears nothing" in monitor.health(hung, chosen=())["problem"]
    hung.hear(TAG, -70, FLAGS)
    assert monitor.health(hung, chosen=())["listening"]
    with hung.connecting():
        paused = monitor.health(hung, chosen=())
    assert (paused["listening"], "problem" in paused) == (False, False)
