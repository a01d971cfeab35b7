"""Accounts, sessions, the throttle on guessing, and never losing the way in."""

import io
from contextlib import ExitStack, closing

import pytest
from argon2 import PasswordHasher

from roomprint.operations.access import passwords, recovery, sessions, throttle
from roomprint.storage import backup
from roomprint.storage.data_folder import open_database
from tests.harness import Harness

SESSION = "/api/v1/session"
PASSWORD, OTHER = "café au lait, twice", "something else again"
REAL_HASHER = passwords._HASHER


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_HASHER", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))


@pytest.fixture
def home(harness):
    harness.call("PUT", "", {})
    harness.call("POST", "/accounts", {"name": "Alice", "password": PASSWORD, "role": "read"})
    return harness


def attempt(harness, name="alice", password=PASSWORD, **fields):
    return harness.request("POST", SESSION, {"name": name, "password": password, **fields}, token=None)


def session(harness, *arguments, **fields):
    response = attempt(harness, *arguments, **fields)
    assert response.status_code == 201, response.text
    return response.json()["token"]


def works(harness, token):
    return harness.request("GET", "/api/v1/whoami", token=token).is_success


def test_only_an_argon2id_hash_is_stored_and_typing_differences_do_not_matter(harness, monkeypatch):
    monkeypatch.setattr(passwords, "_HASHER", REAL_HASHER)
    harness.call("POST", "/api/v1/accounts", {"name": "Alice", "password": PASSWORD, "role": "admin"})
    token = session(harness, " ALICE ", PASSWORD.replace("é", "e\u0301"))
    who = harness.call("GET", "/api/v1/whoami", token=token)
    assert (who["account"], who["role"], who["site"], who["strangers"]) == ("alice", "admin", None, True)
    stored = harness.everything_stored()
    assert b"$argon2id$v=19$m=19456,t=2" in stored
    assert b"au lait" not in stored
    assert token.encode() not in stored


def test_bad_accounts_are_refused_with_the_cause(home):
    account = {"name": "bob", "password": PASSWORD, "role": "survey"}
    assert "10 characters" in home.refused(422, "POST", "/accounts", account | {"password": "short"})
    assert "only a reader" in home.refused(422, "POST", "/accounts", account | {"strangers": True})
    assert "taken" in home.refused(409, "POST", "/api/v1/accounts", account | {"name": "ALICE"})
    home.refused(404, "DELETE", "/api/v1/accounts/alice")
    home.refused(413, "POST", SESSION, {"name": "x" * 2**18}, token=None)


@pytest.mark.parametrize(
    "request_",
    [
        ("PATCH", "/accounts/alice", {"password": OTHER}),
        ("PATCH", "/accounts/Alice", {"role": "survey"}),
        ("PATCH", "/accounts/alice", {"strangers": True}),
        ("DELETE", "/accounts/alice"),
        ("DELETE", ""),
    ],
)
def test_a_change_to_an_account_ends_its_sessions(home, request_):
    token = session(home)
    home.call("PATCH", "/accounts/alice", {"role": "read"})
    assert works(home, token)
    home.call(*request_)
    assert not works(home, token)


def test_sessions_end_at_sign_out_and_with_time(home):
    first, second, lasting = session(home), session(home), session(home, lasting=True)
    home.call("DELETE", SESSION, token=first)
    home.restart()
    assert [works(home, token) for token in (first, second, lasting)] == [False, True, True]
    home.wait(sessions.SESSION_S)
    assert "sign in again" in home.refused(401, "GET", token=second)
    assert works(home, lasting)
    home.wait(sessions.LASTING_SESSION_S)
    assert not works(home, lasting)
    assert "revoke" in home.refused(403, "DELETE", SESSION)


def test_the_oldest_session_gives_way(home, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_SESSIONS", 2)
    tokens = [session(home) for _ in range(3)]
    assert [works(home, token) for token in tokens] == [False, True, True]


def test_changing_ones_own_password(home):
    here, elsewhere, path = session(home), session(home), f"{SESSION}/password"
    assert "current" in home.refused(403, "PUT", path, {"current": OTHER, "new": OTHER}, token=here)
    new = home.call("PUT", path, {"current": PASSWORD, "new": OTHER}, token=here)["token"]
    assert [works(home, token) for token in (here, elsewhere, new)] == [False, False, True]
    assert [attempt(home, password=each).status_code for each in (PASSWORD, OTHER)] == [401, 201]
    guesses = [home.request("PUT", path, {"current": "a guess", "new": OTHER}, token=new) for _ in range(6)]
    assert guesses[-1].status_code == 429
    assert "no password" in home.refused(403, "PUT", path, {"current": OTHER, "new": OTHER})


def test_guessing_is_slowed_alike_for_names_that_exist_and_names_that_do_not(home):
    def answers(name):
        replies = [attempt(home, name, OTHER) for _ in range(throttle.FREE_FAILURES + 1)]
        return [(reply.status_code, reply.text, reply.headers.get("Retry-After")) for reply in replies]

    known = answers("alice")
    assert known == answers("nobody")
    assert [(status, wait) for status, _, wait in known[-2:]] == [(401, None), (429, "5")]
    home.restart()
    assert attempt(home).status_code == 429
    home.wait(5)
    assert attempt(home).status_code == 201
    assert attempt(home, password=OTHER).status_code == 401
    assert b"nobody" not in home.everything_stored()


def test_a_guesser_cannot_lock_out_a_known_browser_or_anyone_for_good(home):
    key = attempt(home).json()["browser_key"]
    for _ in range(14):
        home.wait(throttle.LONGEST_WAIT_S)
        assert attempt(home, password=OTHER).status_code == 401
    assert attempt(home).headers["Retry-After"] == str(throttle.LONGEST_WAIT_S)
    assert attempt(home, browser_key=f"0{key}").status_code == 429
    assert attempt(home, browser_key=key).status_code == 201
    home.call("PATCH", "/accounts/alice", {"password": OTHER})
    assert attempt(home, password=OTHER).status_code == 201


def test_one_address_cannot_try_name_after_name(home, monkeypatch):
    key = attempt(home).json()["browser_key"]
    monkeypatch.setattr(throttle, "ATTEMPTS_PER_MINUTE", 3)
    assert [attempt(home, f"name {number}").status_code for number in range(3)] == [401, 401, 429]
    assert attempt(home, browser_key=key).status_code == 201
    home.wait(60)
    assert attempt(home).status_code == 201


def test_few_hashes_may_wait_and_other_requests_go_on(home):
    with ExitStack() as waiting:
        for _ in range(passwords.MAX_WAITING):
            waiting.enter_context(passwords._places)
        assert "at once" in attempt(home).text
        assert home.get("/zones") == {"zones": []}
    assert attempt(home).status_code == 201


def test_the_last_admin_credential_is_kept_and_the_way_back_is_told(harness):
    harness.settings.admin_token = None
    harness.restart()
    token = recovery.first_admin_token(harness.runtime.store)
    harness.call("POST", "/api/v1/tokens", {"role": "admin", "days": 1}, token=token)
    assert "roomprint admin-token" in harness.refused(409, "DELETE", "/api/v1/tokens/1", token=token)
    harness.call(
        "POST", "/api/v1/accounts", {"name": "alice", "password": PASSWORD, "role": "admin"}, token=token
    )
    harness.call("DELETE", "/api/v1/tokens/2", token=token)
    harness.call("DELETE", "/api/v1/tokens/1", token=token)
    alice = session(harness)
    harness.refused(409, "DELETE", "/api/v1/accounts/alice", token=alice)
    harness.refused(409, "PATCH", "/api/v1/accounts/alice", {"role": "read"}, token=alice)
    assert recovery.first_admin_token(harness.runtime.store) is None


def test_a_backup_brings_back_accounts_and_the_audit_log_but_no_session(home, tmp_path):
    token, file = session(home), io.BytesIO()
    backup.write(home.runtime.store.database, file, home.now)
    new = Harness(tmp_path / "new")
    with new:
        new.call("POST", "/api/v1/accounts", {"name": "bob", "password": OTHER, "role": "admin"})
    with closing(open_database(new.settings)) as database:
        backup.restore(database, io.BytesIO(file.getvalue()))
    with new:
        assert [entry["action"] for entry in new.get("/audit")["entries"]] == [
            "sign in",
            "create site account",
            "put site",
        ]
        assert not works(new, token)
        assert works(new, session(new))
        assert works(new, session(new, "bob", OTHER))
