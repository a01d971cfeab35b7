import httpx2
import pytest

from roomprint_agent.replay import read_recording, replay
from roomprint_shared.errors import BadInputError, UnauthorizedError, UnavailableError
from tests.agent.frames import PHONE, ROUTER, probe, wifi
from tests.agent.link import Link
from tests.agent.test_captures import pcap

TABLE = "time,monitor,device,rssi\n" + "".join(
    f"{100 + second},{'m1' if second < 40 else 'm2'},tag,{-40 - second}\n" for second in range(60)
)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "readings.csv").write_text(TABLE)
    return tmp_path / "readings.csv"


def play(link, path, speed):
    replay(read_recording(path, None, None), link.uplink, speed, clock=link.clock, sleep=link.sleep)


@pytest.mark.parametrize("speed", [1, 8])
def test_readings_arrive_a_batch_a_second_at_their_own_times(table, speed):
    link = Link()
    start = link.now
    play(link, table, speed)
    stamps = {each["rssi"]: at - each["age"] for at, batch in link.batches for each in batch.readings}
    assert stamps == pytest.approx({-40 - second: start + second / speed for second in range(60)}, abs=0.002)
    assert max(each["age"] for _, batch in link.batches for each in batch.readings) <= 1.01
    assert link.now - start == pytest.approx(59 / speed, abs=0.3)
    # A monitor listens from its first reading, and from then on.
    assert min(at for at, batch in link.batches if batch.monitor == "m2") >= start + 40 / speed
    assert max(at for at, batch in link.batches if batch.monitor == "m1") >= start + 59 / speed


def test_a_bad_token_ends_it_at_once_and_a_dead_server_in_the_end(table):
    link = Link()
    link.trouble = httpx2.Response(401)
    with pytest.raises(UnauthorizedError):
        play(link, table, 1)
    assert len(link.tries) == 1
    link = Link()
    link.trouble = httpx2.ConnectError("refused")
    with pytest.raises(UnavailableError, match=r"gave up with \d+ batch\(es\) unsent: cannot reach"):
        play(link, table, 10)


def test_a_table_s_radio_follows_its_channels_and_a_monitor_sends_its_own_rows(table):
    assert {(each.monitor, each.radio) for each in read_recording(table, "m2", None)} == {("m2", "ble")}
    with pytest.raises(BadInputError, match="no readings of devices at m9"):
        read_recording(table, "m9", None)
    table.write_text("time,monitor,device,rssi,channel\n100,m1,phone,-50,36\n")
    assert read_recording(table, None, None) == [(100, "m1", "wifi", ("phone", -50, 36, None, None, None))]


def test_a_capture_needs_a_monitor_and_leaves_access_points_out(tmp_path):
    path = tmp_path / "air.pcap"
    path.write_bytes(pcap(127, [wifi(0, 8, ROUTER), probe()]))
    assert [each.heard.address for each in read_recording(path, "m1", None)] == [PHONE]
    with pytest.raises(BadInputError, match="--monitor"):
        read_recording(path, None, None)
    path.write_text("damaged")
    with pytest.raises(BadInputError, match="not a pcap"):
        read_recording(path, "m1", None)
