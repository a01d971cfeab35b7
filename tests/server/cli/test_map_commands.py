"""`roomprint map`, against the server in this process."""

from tests.harness import TAG
from tests.slips import scaled


def test_the_commands_say_why_and_offer_each_way_out(flat, roomprint, tmp_path):
    (table := tmp_path / "walk.csv").write_text(scaled(100))
    said = roomprint("upload", table, "--radio", "ble").stderr
    assert all(
        words in said for words in ("waits for an admin", "centimetres", "set-aside 2", "is version 1")
    )
    assert "centimetres" in roomprint("status").stdout
    assert "waiting" in roomprint("map", "list").stdout
    flat.hear({TAG: "hall"})
    assert "Version 2 gives another zone" in roomprint("map", "preview").stderr
    roomprint("map", "set-aside", "2")
    flat.work()
    assert flat.get()["maps"] == {"ble": 3}
    roomprint("map", "set-aside", "2", "--undo")
    flat.work()
    assert "is version 4" in roomprint("map", "accept", input="y\n").stderr


def test_the_command_says_first_what_will_change(flat, roomprint):
    roomprint("zone", "merge", "kitchen", "hall", "--into", "living")
    flat.work()
    said = roomprint("map", "roll-back", "--dry-run").stderr
    assert "come back: 'hall', 'kitchen'" in said
    assert "living" in roomprint("zone", "list").stdout
    assert "roll-back 2 --radio ble" in roomprint("map", "roll-back", input="y\n").stderr
    assert "active, pinned" in roomprint("map", "list").stdout
    assert "living" not in roomprint("zone", "list").stdout
    roomprint("map", "follow-latest", "--yes")
    assert "living" in roomprint("zone", "list").stdout
