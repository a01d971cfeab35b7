import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint_agent.settings import Settings, load_settings
from roomprint_shared.errors import BadInputError

JOINED = Settings(server="https://home.example", site="home", token="secret", monitor="m1", wifi="wlan1")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("settings") / "agent.toml"


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"])))
def test_any_name_is_saved_as_it_is_and_privately(path, name):
    settings = JOINED.model_copy(update={"monitor": name})
    settings.save(path)
    assert load_settings(path) == settings
    assert path.stat().st_mode & 0o077 == 0
    assert "secret" not in repr(settings)


def test_options_win_but_one_server_s_token_never_goes_to_another(path):
    JOINED.save(path)
    assert load_settings(path, server="https://home.example/", wifi="off", ble=None).token == "secret"
    assert load_settings(path, token="another").monitor is None
    other = load_settings(path, server="https://other.example", site="home")
    assert (other.token, other.wifi) == (None, "wlan1")
    with pytest.raises(BadInputError, match="no token is set"):
        other.client(1)


def test_a_file_from_notepad_is_read(path):
    path.write_bytes('\ufeffmonitor = "Küche"\r\nspool_mb = 5\r\n'.encode())
    assert load_settings(path) == Settings(monitor="Küche", spool_mb=5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wify = 'off'", "wify"),
        ("spool_mb = 0", "spool_mb"),
        ("token = secret", "line 1"),
        ("token = 5", "token"),
    ],
)
def test_a_mistake_in_the_file_is_named(path, text, cause):
    path.write_text(text)
    with pytest.raises(BadInputError, match=cause) as refusal:
        load_settings(path)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("server", ["roomprint.lan:8000", "http://", "http://host:port", "http://[::1"])
def test_a_bad_address_is_refused(server):
    with pytest.raises(BadInputError, match="address"):
        JOINED.model_copy(update={"server": server}).client(1)
