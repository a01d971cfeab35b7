import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint.science.people import calibrate, quiet_count

COUNTS = st.lists(st.tuples(st.floats(0, 5_000), st.integers(0, 2_000)), max_size=12)


def room(random, seats, per_person, background, fewest=0):
    """People and devices in 3,000 periods. Each of 60 days has its own number of addresses per person."""
    people = np.where(random.random(3_000) < 0.35, random.integers(1, seats + 1, 3_000), fewest)
    rate = per_person * np.repeat(np.exp(0.2 * random.normal(size=60)), 50)
    return people, random.poisson(people * rate) + background


def trials(random, people, devices):
    for _ in range(20):
        chosen = random.choice(np.flatnonzero(people), 10)
        yield calibrate(devices[chosen], people[chosen], quiet_count(devices)).estimate(devices)


@pytest.mark.parametrize(("seats", "per_person", "background"), [(20, 2.5, 0), (40, 0.7, 8), (300, 1.5, 3)])
def test_ten_head_counts_give_people_a_fair_range_and_an_empty_room_at_night(seats, per_person, background):
    random = np.random.default_rng(seats)
    people, devices = room(random, seats, per_person, background)
    estimate, low, high = np.transpose(list(trials(random, people, devices)), (1, 0, 2))
    occupied = people > 0
    assert np.abs(estimate - people)[:, occupied].mean() < 0.25 * people[occupied].mean()
    assert np.abs(devices - people)[occupied].mean() > 0.25 * people[occupied].mean()
    assert estimate[:, ~occupied].mean() < 0.1
    assert 0.7 < ((low <= people) & (people <= high))[:, occupied].mean() < 0.92


def test_a_ward_that_is_never_empty_has_its_patients_at_night():
    random = np.random.default_rng(0)
    people, devices = room(random, 25, 1.5, 0, fewest=8)
    nights = [each.people[people == 8].mean() for each in trials(random, people, devices)]
    assert np.median(nights) == pytest.approx(8, abs=2)


def test_a_head_count_of_nobody_settles_the_background():
    assert calibrate([6, 26], [0, 10]).estimate([5, 6, 26]).people == pytest.approx([0, 0, 10])


@pytest.mark.parametrize(("devices", "people"), [([], []), ([4, 5], [0, 0]), ([0], [3]), ([5, 5], [0, 3])])
def test_head_counts_that_relate_nothing_give_no_model(devices, people):
    assert calibrate(devices, people) is None


@given(COUNTS, st.floats(0, 100))
def test_more_devices_never_mean_fewer_people_and_the_range_holds_the_estimate(pairs, quiet):
    if model := calibrate([devices for devices, _ in pairs], [people for _, people in pairs], quiet):
        people, low, high = model.estimate(np.linspace(0, 6_000, 50))
        assert np.isfinite([people, low, high]).all()
        assert ((low >= 0) & (low <= people) & (people <= high)).all()
        assert (np.diff(people) >= 0).all()
