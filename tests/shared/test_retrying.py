import logging

from roomprint_shared.retrying import ThrottledLog, backoff_s


def test_waits_double_up_to_a_limit():
    waits = [backoff_s(failures, first_s=1, longest_s=60, jitter=False) for failures in (1, 2, 3, 10**6)]
    assert waits == [1, 2, 4, 60]


def test_jitter_spreads_waits_over_their_upper_half():
    waits = {backoff_s(9, first_s=1, longest_s=60) for _ in range(100)}
    assert len(waits) > 90
    assert 30 <= min(waits) <= max(waits) <= 60


def test_each_kind_of_warning_is_logged_again_after_its_time_or_a_recovery(caplog):
    now = 0
    warnings = ThrottledLog(logging.getLogger("test"), 10, lambda: now)
    for now in range(12):
        warnings.warning("down at %d", now)
    warnings.warning("down at %d", 11, kind="another")
    warnings.reset()
    warnings.warning("down at %d", 12)
    assert caplog.messages == ["down at 0", "down at 10", "down at 11", "down at 12"]
