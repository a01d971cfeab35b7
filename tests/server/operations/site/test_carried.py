"""The mark that a person carries a device."""


def test_no_device_is_carried_until_someone_says_so_and_a_fixture_never_is(flat):
    assert not flat.get("/devices/tag")["carried"]
    assert flat.call("PUT", "/devices/tag", {"carried": True})["carried"]
    assert "cannot be both" in flat.refused(422, "PUT", "/devices/tag", {"fixture": True})
    assert flat.call("PUT", "/devices/tag", {"fixture": True, "carried": False})["fixture"]
