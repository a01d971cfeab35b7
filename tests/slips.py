"""The mistakes that people make in a survey table, each as a function of a good survey."""

from dataclasses import replace

import numpy as np

from tests.harness import survey_table


def scaled(factor):
    """The harness's survey table from another device, with its positions multiplied."""
    header, *rows = (line.split(",") for line in survey_table(device="tablet").splitlines())
    rows = [[zone, str(float(x) * factor), str(float(y) * factor), *rest] for zone, x, y, *rest in rows]
    return "\n".join(map(",".join, [header, *rows]))


def _moved(transform):
    return lambda survey: replace(survey, xy=transform(survey.xy)) if survey.has_position.any() else None


def _mirrored(xy):
    """The longer axis, about the middle of the surveyed area."""
    axis, xy = np.ptp(xy, axis=0).argmax(), xy.copy()
    xy[:, axis] = xy[:, axis].min() + xy[:, axis].max() - xy[:, axis]
    return xy


def _least_alike(profiles):
    return np.unravel_index(np.square(profiles[:, None] - profiles).sum(axis=2).argmax(), [len(profiles)] * 2)


def swapped_monitors(survey):
    """The two whose levels vary most differently."""
    levels = np.fmax(survey.rssi, -100)[:: len(survey) // 100 + 1]
    one, other = _least_alike((levels - levels.mean(axis=0)).T)
    order = np.arange(len(survey.monitors))
    order[[one, other]] = other, one
    return replace(survey, rssi=survey.rssi[:, order])


def swapped_names(survey, label):
    """Two zones or floors, drawn at random."""
    names, labels = survey.distinct(label), getattr(survey, label)
    if len(names) < 2:
        return None
    one, other = np.random.default_rng(len(survey)).choice(names, 2, replace=False)
    return replace(survey, **{label: np.where(labels == one, other, np.where(labels == other, one, labels))})


def shuffled(survey):
    """The levels were sorted without their labels."""
    return replace(survey, rssi=np.random.default_rng(0).permutation(survey.rssi))


# By name: the kinds of finding that name it rightly, and the slip, which gives None where it cannot be made.
SLIPS = {
    "centimetres": ({"centimetres"}, _moved(lambda xy: xy * 100)),
    "millimetres": ({"millimetres"}, _moved(lambda xy: xy * 1000)),
    "feet": ({"feet"}, _moved(lambda xy: xy / 0.3048)),
    "pixels": ({"pixels", "scale"}, _moved(lambda xy: xy * 17 + [220, 90])),
    "swapped axes": ({"swapped_axes"}, _moved(lambda xy: xy[:, ::-1])),
    "mirrored axis": ({"mirrored_axes"}, _moved(_mirrored)),
    "shifted origin": ({"shifted_origin"}, _moved(lambda xy: xy + np.ptp(xy, axis=0) / 2)),
    "two columns swapped": ({"swapped_monitors"}, swapped_monitors),
    "two zones swapped": ({"wrong_labels"}, lambda survey: swapped_names(survey, "zone")),
    "two floors swapped": ({"wrong_floors"}, lambda survey: swapped_names(survey, "floor")),
    "rows shuffled": ({"wrong_labels", "wrong_positions", "wrong_floors"}, shuffled),
}
