"""Each kind of advice, followed on every recorded case: what it promised, and what it delivered.

python -m tests.bench.advice [merge|survey|monitor|zones|labels ...]

Advice is asked of a case's survey, and its effect is measured with the default estimator on the case's own
queries, or on the seconds of its tracks. Figures are points of zone accuracy or, marked "m", metres.
"""

import logging
import sys
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from roomprint.science.data.fingerprints import any_heard, heard
from roomprint.science.data.grouping import numbered, ranks_within, stops
from roomprint.science.data.layout import Layout, Renaming, Zone
from roomprint.science.diagnostics import advice, embed, find_outliers
from roomprint.science.diagnostics.proposals import propose_zones
from roomprint.science.diagnostics.what_if import thinned
from roomprint.science.diagnostics.zones import find_overlaps
from roomprint.science.maps.radio_map import Recipe, build_map
from roomprint.tables import read_survey
from tests.bench import tracks
from tests.faulty_surveys import mislabelled, reruns_of, walked_survey, what_if
from tests.reference import REFERENCE

CASES = REFERENCE / "cases"
DRAWS = 3  # of monitors
MOST_ROWS = 4000  # of a survey and of its queries, to bound the time
MOST_EMBEDDED = 600
CANDIDATES = 6  # monitors that are taken out, of which the advice brings one back
OFTEN_HEARD = 0.15  # of the rows; a fainter monitor stands for no place in the building


@cache
def cases():
    """By name, a survey and the rows to test it on."""
    found = {
        str(path.parent.relative_to(CASES)): (read_survey(path.with_name("survey.csv.gz")), read_survey(path))
        for path in sorted(CASES.rglob("queries.csv.gz"))
    }
    for name in ("office-walks", "office-turns", "warsaw-flat"):
        survey = read_survey(CASES / name / "survey.csv.gz")
        unzoned = replace(survey, zone=np.full(len(survey), ""))  # the tracks have only positions
        found[name] = unzoned, walked_survey(CASES / name, survey.monitors)
    for folder in ("cases/house-rooms", "tracks/full/sphere", "tracks/full/wifi-house"):
        survey, recording = tracks.case(folder)
        found[folder.rpartition("/")[2]] = survey, recording.survey(survey.monitors)
    return {
        name: tuple(rows.take(slice(0, None, -(-len(rows) // MOST_ROWS))) for rows in pair)
        for name, pair in found.items()
    }


def loss(survey, queries):
    """The per cent of queries in a wrong zone or, without zones, their mean error in metres."""
    radio_map = build_map(survey, Recipe(tune=False))
    found = radio_map.locate(queries.levels_at(radio_map.monitors))
    if survey.has_zone.any():
        return 100 * np.mean(found.zone != queries.zone)
    xy = np.where(np.isnan(found.xy), survey.xy.mean(axis=0), found.xy)
    return np.linalg.norm(xy - queries.xy, axis=1).mean()


def promise(given):
    return abs(given.gain.after - given.gain.before) * (100 if given.gain.measure == "accuracy" else 1)


def merge(survey, queries):
    """Each advised merge is made in the survey and in the queries. Sites without zones get some."""
    if not survey.has_zone.any():
        survey, queries = _in_blocks(survey, queries)
    tested, trusted, _ = reruns_of(survey)
    for each in advice.merges(find_overlaps(tested, trusted, Layout()), tested, trusted):
        names = Renaming({each.advice.zones[0]: each.advice.zones[1]})
        yield promise(each.advice), loss(survey, queries) - loss(names.survey(survey), names.survey(queries))


def _in_blocks(survey, queries):
    """Both, with each floor cut into three by two zones."""
    low, size = survey.xy.min(axis=0), np.ptp(survey.xy, axis=0)
    counts = np.where(size == size.max(), 3, 2)
    for rows in (survey, queries):
        column, line = np.clip((rows.xy - low) * counts // size, 0, counts - 1).T
        yield replace(
            rows, zone=np.array([f"{f}/{c}/{n}" for f, c, n in zip(rows.floor, column, line, strict=True)])
        )


def survey_more(survey, queries):
    """Advice is asked of half of each zone's stops, and is followed by adding the other half."""
    stop = stops(survey)
    zone = numbered(survey.zone)[np.unique(stop, return_index=True)[1]]
    shuffled = np.random.default_rng(0).permutation(len(zone))
    even = (ranks_within(zone[shuffled])[np.argsort(shuffled)] % 2 == 0)[stop]
    for half in (survey.take(even), survey.take(~even)):
        tested, _, reruns = reruns_of(half)
        # A zone that only the other half has would be a gain of another kind.
        whole, asked = (rows.take(np.isin(rows.zone, half.zone)) for rows in (survey, queries))
        for each in advice.further_walks(reruns, tested.evaluation) if reruns and len(asked) else []:
            yield promise(each.advice), loss(half, asked) - loss(whole, asked)


def monitor(survey, queries):
    """Advice is asked of a few monitors. It gets the one among some others that is loudest where it asks.

    The third figure is the mean gain of those others: that of a monitor in a place chosen by chance.
    """
    usable = np.array(survey.monitors)[heard(survey.rssi).mean(axis=0) >= OFTEN_HEARD]
    for seed in range(DRAWS if len(usable) > 2 else 0):
        shuffled = np.random.default_rng(seed).permutation(usable).tolist()
        count = max(min((4, 6, 8)[seed % 3], len(usable) - 2), 2)
        kept, others = shuffled[:count], shuffled[count : count + CANDIDATES]
        tested, _, reruns = reruns_of(few := survey.with_monitors(kept))
        for given in (each.advice for each in advice.new_monitor(reruns, tested.evaluation)):
            before = loss(few, queries)
            gains = [before - loss(survey.with_monitors([*kept, name]), queries) for name in others]
            nearest = np.argmin([_away(survey, name, given) for name in others])
            yield promise(given), gains[nearest], np.mean(gains)


def _away(survey, name, given):
    """How far a monitor is from the advised place, going by where it is loud."""
    level = np.fmax(survey.levels_at([name])[:, 0], -100)
    if not (at := given.position):
        means = {zone: level[survey.zone == zone].mean() for zone in survey.distinct("zone")}
        return max(means.values()) - means[given.zones[0]]
    loudest = survey.take(np.argsort(-level, kind="stable")[: len(survey) // 30])
    return np.median(np.linalg.norm(loudest.xy - (at.x, at.y), axis=1) + 30 * (loudest.floor != at.floor))


def zones(survey, queries):
    """The proposed outlines label the survey and the queries in them. The figures are accuracy, not gains."""
    if not (survey.has_position.all() and queries.has_position.all()):
        return
    survey, queries = (replace(rows, zone=np.full(len(rows), "")) for rows in (survey, queries))
    survey = survey.take(any_heard(survey.rssi))
    survey = survey.take(thinned(survey, MOST_EMBEDDED, seed=0))
    coordinates = embed(survey).coordinates
    proposed, accuracy = propose_zones(survey, coordinates, what_if(survey), reruns_of(survey)[2], None, 0)
    layout = Layout(tuple(Zone(zone.name, zone.floor, tuple(zone.polygon)) for zone in proposed))
    survey, queries = layout.label(survey), layout.label(queries)
    yield 100 * accuracy, 100 - loss(survey, queries.take(queries.has_zone))


def labels(survey, queries):
    """The outliers are dropped, as the survey stands and with 3% of its labels made wrong."""
    for rows in (survey, mislabelled(survey, 0, len(survey) // 33)[0]):
        for each in advice.label_checks(find_outliers(rows)):
            yield 0, loss(rows, queries) - loss(rows.take(~np.isin(rows.row, each.advice.rows)), queries)


KINDS = {"merge": merge, "survey": survey_more, "monitor": monitor, "zones": zones, "labels": labels}


def followed(kind, names=None):
    """By case and unit, a row for each piece of advice: promised, delivered and any control."""
    results = {}
    for name in names or cases():
        survey, queries = cases()[name]
        if rows := list(KINDS[kind](survey, queries)):
            results[name, "" if kind in ("merge", "zones") or survey.has_zone.any() else "m"] = np.array(rows)
    return results


def _line(name, unit, rows):
    means = rows.mean(axis=0)
    share = f"{means[1] / means[0]:8.0%}" if means[0] else " " * 8
    control = "".join(f"{mean:9.2f}" for mean in means[2:])
    return f"{name:24}{len(rows):4}{means[0]:10.2f}{means[1]:10.2f} {unit:1}{share}{control}"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for kind in sys.argv[1:] or KINDS:
        print(f"\n{kind:22}pieces  promised delivered  of promise" + "  chance" * (kind == "monitor"))
        by_unit = defaultdict(list)
        for (name, unit), rows in followed(kind).items():
            print(_line(name, unit, rows))
            by_unit[unit].append(rows)
        for unit, parts in by_unit.items():
            print(_line("all", unit, np.vstack(parts)), flush=True)
