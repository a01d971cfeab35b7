"""What one correction does to its own device and to everybody else's, beside storing it as a survey.

    python -m tests.bench.corrections [--quick] [CASE ...]

Each correction is 30 s of one device. It is tried as it was, with the wrong zone, from a device that is
15 dB louder, and as a new room. The other devices were not there when it was made, so nothing protects them
but the rule for sharing. For each, the table has the share of seconds in the wrong zone and the false changes
in 15 minutes, as a mean over devices and corrections; "worst" is the most false changes that any one gained.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, fields, replace
from itertools import groupby
from unittest.mock import patch

import numpy as np

from roomprint.science import Layout, Readings, Survey, Track, build_map, score_track, track
from roomprint.science.data.layout import MonitorZone
from roomprint.science.maps.modelled import with_modelled_rows
from roomprint.science.maps.radio_map import Recipe
from roomprint.science.simulation import Building, plan
from roomprint.science.tracking import Tracker, replay, sharing
from roomprint.science.tracking.recorded import Listening, recorded_fingerprints
from roomprint.science.tracking.spots import Spot, Stop, stops_in
from tests.bench.tracks import Recording, case

SPAN_S, SAID_AT_S, LOUDER_DB, NEW_ROOM = 300, 30, 15, "new room"
RECIPE = Recipe(tune=False)


@dataclass(frozen=True)
class Trial:
    """One device that stays in `zone` until after it is corrected, and the others. All start at time 0."""

    zone: str
    wrong_zone: str
    corrected: Recording
    others: Recording
    returning: Recording  # other days of the corrected device


def joined(recordings):
    columns = [np.concatenate([getattr(r.readings, f.name) for r in recordings]) for f in fields(Readings)]
    order = np.argsort(columns[0], kind="stable")
    truth = {at: zone for recording in recordings for at, zone in recording.truth.items()}
    return Recording(Readings(*(column[order] for column in columns)), truth)


def piece(recording, device, start, name):
    """`SPAN_S` of one device, from time 0 and under another name."""
    part = recording.where(lambda of, time: (of == device) & (time > start) & (time <= start + SPAN_S))
    readings = replace(
        part.readings, time=part.readings.time - start, device=np.full(len(part.readings), name)
    )
    return Recording(readings, {(name, time - start): zone for (_, time), zone in part.truth.items()})


def real_trials(recording, radio_map, count=4):
    """The stays of a minute or more whose first half minute the map gets most wrong."""
    seconds = sorted(recording.truth.items())
    stays = [[at[1] for at, _ in run] + [key] for key, run in groupby(seconds, lambda s: (s[0][0], s[1]))]
    stays = [(*stay[-1], stay[0]) for stay in stays if len(stay) > 60]
    pieces = [piece(recording, device, start, f"{n}") for n, (device, _, start) in enumerate(stays)]
    shown = shown_zones(radio_map, joined(pieces), seconds=SAID_AT_S)
    right = [sum(zone == stay[1] for zone in shown[f"{n}"].values()) for n, stay in enumerate(stays)]
    starts = {(device, time // SPAN_S * SPAN_S) for device, time in recording.truth}
    zones = sorted(set(recording.truth.values()))
    for device, zone, start in (stays[n] for n in np.argsort(right, kind="stable")[:count]):
        apart = sorted(s for s in starts if s[0] != device or abs(s[1] - start) > SPAN_S)[:16]
        yield Trial(
            zone,
            zones[zones.index(zone) - 1],
            piece(recording, device, start, "corrected"),
            *(
                joined([piece(recording, *s, f"{role} {n}") for n, s in enumerate(apart)])
                for role in ("other", "own")
            ),
        )


def simulated_trials(building, radio_map):
    """Where the map is most wrong along a wall, with still tags across that wall and in both rooms."""
    rooms = plan.ROOMS
    pairs = ("reception", "kitchen"), ("kitchen", "storeroom"), ("meeting room", "library"), ("lab", "lounge")
    for seed, (room, neighbour) in enumerate((rooms[a], rooms[b]) for a, b in pairs):
        random = np.random.default_rng(seed)
        wall = [
            plan.Place(room.floor, room.right - 0.3, y) for y in np.arange(room.top + 0.5, room.bottom, 0.5)
        ]
        columns = [building.monitors.index(name) for name in radio_map.monitors]
        levels = building.mean_levels(wall)[:, columns]
        found = radio_map.locate_levels(np.where(levels > -96, levels, -np.inf))
        corner = wall[np.argmin(found.confidence * np.where(found.zone == room.name, 1, -1))]
        places = {f"other {m}": corner._replace(x=room.right + m) for m in (0.5, 1, 2)}
        places |= {f"other {r.name} {n}": r.anywhere(random) for r in (room, neighbour) for n in range(3)}
        places |= {"own 0": corner, "own 1": corner._replace(x=corner.x - 0.3), "corrected": corner}
        crowd, steps, truth = building.crowd(list(places), seed, start=0), [], {}
        for name, place in places.items():
            crowd.hold(name, place)
            if not name.startswith("other"):
                crowd.carriers[name].power_db = 0
        for second in range(1, SPAN_S + 1):
            if second == SPAN_S - 60:
                crowd.hold("corrected", neighbour.centre)
            steps.append(Recording(crowd.step(), {}))
            truth |= {(name, second): carrier.zone for name, carrier in crowd.carriers.items()}
        whole = Recording(joined(steps).readings, truth)
        parts = (
            whole.where(lambda of, _, role=role: np.char.startswith(of, role))
            for role in ("corrected", "other", "own")
        )
        yield Trial(room.name, neighbour.name, *parts)


def shown_zones(radio_map, recording, spots=(), seconds=SPAN_S):
    """{device: {second: zone}}. The first spot is where its device is said to be at `SAID_AT_S`."""
    tracker, shown = Tracker(radio_map), defaultdict(dict)
    tracker.spots.use(spots[1:])
    with patch.object(replay, "Tracker", lambda _: tracker):
        for tick in track(radio_map, recording.readings):
            for device, zone in zip(tick.devices, tick.estimates.zone.tolist(), strict=True):
                shown[device][tick.time] = zone
            if spots and tick.time == SAID_AT_S:
                tracker.spots.use(spots)
                tracker.spots.put_at(spots[0])
            if tick.time >= seconds:
                break
    return shown


def errors(shown, recording, alias):
    """For each device, the share of seconds in the wrong zone, and false changes in 15 minutes."""
    found = []
    for device, own in groupby(sorted(recording.truth.items()), lambda item: item[0][0]):
        truth = {time: zone for (_, time), zone in own if time > SAID_AT_S and time in shown[device]}
        if len(truth) > 60:
            zones = [alias.get(zone, zone) for zone in shown[device].values()]
            true = Track.of(list(truth), device, list(truth.values()))
            score = score_track(Track.of(list(shown[device]), device, zones), true)
            found.append((score.wrong, score.false / 4))
    return np.array(found)


def hold(shown, trial, zone):
    """The share of the rest of its stay that shows the zone, and the seconds until its leaving shows."""
    truth = {time: z for (_, time), z in trial.corrected.truth.items()}
    left = next((time for time in range(SAID_AT_S + 1, SPAN_S) if truth.get(time) != trial.zone), SPAN_S)
    zones = shown["corrected"]
    held = np.mean([zones.get(time) == zone for time in range(SAID_AT_S + 1, left)])
    left = next((time for time in range(left, SPAN_S) if truth.get(time, trial.zone) != trial.zone), SPAN_S)
    moved = left < SPAN_S - 30 and truth[left] != zone
    return held, next((s for s in range(30) if zones.get(left + s) != zone), 30) if moved else np.nan


def measure(survey, layout, trials, radio_map, *, baseline):
    labelled = layout.label(survey)
    surveyed, results = (
        sharing.Places.of(with_modelled_rows(labelled, layout)),
        defaultdict(lambda: defaultdict(list)),
    )
    nobody = sharing.Places.of(Survey.empty())
    for trial in trials:
        before = shown_zones(radio_map, joined([trial.others, trial.returning]))
        kinds = {"right": trial.zone, "wrong": trial.wrong_zone, "louder": trial.zone, NEW_ROOM: NEW_ROOM}
        for kind, zone in kinds.items():
            if trial.zone not in surveyed.zone and kind in ("wrong", NEW_ROOM):
                continue
            corrected, returning = (
                r.altered(db=LOUDER_DB * (kind == "louder")) for r in (trial.corrected, trial.returning)
            )
            said = corrected.where(lambda _, time: time <= SAID_AT_S).readings
            rows = recorded_fingerprints(said, [Listening(m, -60, SAID_AT_S) for m in radio_map.monitors], {})
            stop, signature = stops_in(rows)[-1]
            spot = Spot((0, 0), "corrected", zone, signature)
            spot = replace(spot, shared=not sharing.is_contested(spot, surveyed, nobody))
            own = [
                replace(spot, id=(n, 0), device=name, shared=False)
                for n, name in enumerate(set(returning.readings.device.tolist()), 1)
            ]

            def built(rows, zone=zone):
                rows = Survey.from_levels(
                    rows.monitors, rows.rssi, zone=zone, device="corrected", time=rows.time
                )
                return build_map(Survey.joined([survey, rows]), RECIPE, layout)

            in_map = zone not in surveyed.zone and sharing.is_distinct(spot, surveyed, nobody)
            after_map = built(sharing.map_rows(Stop(stop, signature), surveyed)) if in_map else radio_map
            after = shown_zones(after_map, joined([trial.others, returning, corrected]), [spot, *own])
            alias, found = {NEW_ROOM: trial.zone}, results[kind]
            found["shared"].append(spot.shared)
            found["in map"].append(in_map)
            found["hold"].append(hold(after, trial, zone))
            for role, shown in {"before": before, "after": after}.items():
                found[role].append(errors(shown, trial.others, alias))
                found[f"own {role}"].append(errors(shown, trial.returning, alias))
            if baseline:
                found["survey"].append(errors(shown_zones(built(rows), trial.others), trial.others, alias))
    return results


def report(name, results):
    for kind, found in results.items():

        def others(role, found=found):
            each, before = np.vstack(found[role]), np.vstack(found["before"])
            worst = "" if role == "before" else f", worst +{(each - before)[:, 1].max():.0f}"
            return f"{role} {each[:, 0].mean():.1%} {each[:, 1].mean():.1f}{worst}"

        own = [np.vstack(found[f"own {role}"])[:, 0].mean() for role in ("before", "after")]
        held, late = np.array(found["hold"]).T
        print(
            f"{name}, {kind}: others "
            + " | ".join(others(role) for role in ("before", "survey", "after") if found[role]),
            f"| own wrong {own[0]:.1%} to {own[1]:.1%} | held {held.mean():.0%},",
            f"let go in {np.nanmedian(late):.0f} s" if np.isfinite(late).any() else "never left",
            f"| shared {sum(found['shared'])}, in the map {sum(found['in map'])} of {len(found['shared'])}",
            flush=True,
        )


def real(folder, *, surveyed=True):
    survey, recording = case(folder)
    rooms = {
        "gw-bedroom": "bedroom",
        "gw-kitchen": "kitchen",
        "gw-living": "livingroom",
        "gw-stairs": "stairs",
    }
    layout = Layout() if surveyed else Layout(monitor_zones=tuple(MonitorZone(*at) for at in rooms.items()))
    return survey if surveyed else Survey.empty(), layout, lambda radio_map: real_trials(recording, radio_map)


def without_stairs():
    """The house with no monitor on the stairs, so that a correction there names a room that is really new."""
    survey, layout, _ = real("tracks/brief/house-rooms", surveyed=False)
    recording = case("tracks/brief/house-rooms")[1].altered(dead="gw-stairs")
    layout = layout.among({"gw-bedroom", "gw-kitchen", "gw-living"})
    return (
        survey,
        layout,
        lambda radio_map: (t for t in real_trials(recording, radio_map) if t.zone == "stairs"),
    )


def simulated(*, surveyed):
    building = Building(0)
    places = dict(zip(building.monitors, building.monitor_places, strict=True))
    rooms = tuple(MonitorZone(name, plan.room_at(at).name, at.floor) for name, at in places.items())
    walked = replace(survey := building.survey(1, visits=1), xy=survey.xy * np.nan)
    inputs = (walked, Layout()) if surveyed else (Survey.empty(), Layout(monitor_zones=rooms))
    return *inputs, lambda radio_map: simulated_trials(building, radio_map)


CASES = {
    "house-none": lambda: real("tracks/brief/house-rooms", surveyed=False),
    "house-new-room": without_stairs,
    "house-brief": lambda: real("tracks/brief/house-rooms"),
    "sphere-brief": lambda: real("tracks/brief/sphere"),
    "simulated-none": lambda: simulated(surveyed=False),
    "simulated-brief": lambda: simulated(surveyed=True),
}

if __name__ == "__main__":
    for name in [word for word in sys.argv[1:] if word in CASES] or CASES:
        survey, layout, trials = CASES[name]()
        radio_map = build_map(survey, RECIPE, layout)
        report(
            name, measure(survey, layout, trials(radio_map), radio_map, baseline="--quick" not in sys.argv)
        )
