"""FIND3's learning data: the `.jsons` file of its `-dump`, or the reply of its `GET /api/v1/data/FAMILY`."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Final

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from roomprint.science.data.fingerprints import NOT_HEARD, NOT_LISTENING, any_heard
from roomprint.science.data.survey import Survey
from roomprint.tables.wide import name_array
from roomprint_shared.addresses import canonical
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables import names, numbers
from roomprint_shared.tables.files import Source, check_size, contents
from roomprint_shared.tables.table import about
from roomprint_shared.validation import explain
from roomprint_shared.wire import Radio

_SENSOR_OF: Final[dict[Radio, str]] = {"wifi": "wifi", "ble": "bluetooth"}
_SPACE = re.compile(r"\s*")
_Name = Annotated[str, AfterValidator(names.name)]


class _Record(BaseModel):
    milliseconds: float | None = Field(None, alias="t", ge=0, lt=1e14)
    family: _Name | None = Field(None, alias="f")
    device: _Name | None = Field(None, alias="d")
    location: _Name | None = Field(None, alias="l")
    sensors: dict[str, object] = Field(alias="s")


class _Levels(BaseModel):
    """Only the radios' sensors must hold numbers; FIND3 stores any others that it is sent."""

    wifi: dict[_Name, float] | None = None
    bluetooth: dict[_Name, float] | None = None


def read_find3(source: Source, radio: Radio | None = None) -> Survey:
    """The labelled fingerprints of one radio: by default, the one that has the most."""
    with about(source) as warn:
        records = list(_records(contents(source)))
        if len(families := sorted({record.family for record, _ in records if record.family})) > 1:
            raise BadInputError(f"the file mixes the families {names.listed(families)}; each is its own site")
        labelled = [(record, levels) for record, levels in records if record.location]
        if not labelled:
            raise BadInputError("no record has a location; FIND3 dumps those to FAMILY.learn.TIME.jsons")
        if unlabelled := len(records) - len(labelled):
            warn([f"left out {names.counted(unlabelled, 'record')} with no location"])
        counts = Counter(
            each for _, levels in labelled for each, sensor in _SENSOR_OF.items() if getattr(levels, sensor)
        )
        radio = radio or max(_SENSOR_OF, key=lambda each: counts[each])
        if not counts.pop(radio, 0):
            raise BadInputError(f"no record with a location has {_SENSOR_OF[radio]} levels")
        for other, count in counts.items():
            left = f"the {other} levels of {names.counted(count, 'record')}"
            warn([f"this is the {radio} survey; convert {left} with --radio {other}"])
        sensor = _SENSOR_OF[radio]
        rows = [(record, getattr(levels, sensor)) for record, levels in labelled if getattr(levels, sensor)]
        survey = _survey(rows, sensor)
        if not any_heard(survey.rssi).any():
            raise BadInputError("the records have no possible level; levels are negative dBm, such as -67")
        if impossible := int(np.isnan(survey.rssi).sum()):
            warn([f"dropped {names.counted(impossible, 'impossible level')}"])
        return survey.take(any_heard(survey.rssi))


def _survey(rows: list[tuple[_Record, dict[str, float]]], sensor: str) -> Survey:
    # In passive mode FIND3 stores the scanner "pi1" as "pi1-wifi", and a device as "wifi-ADDRESS".
    monitor_of = {key: canonical(key).removesuffix(f"-{sensor}") for _, levels in rows for key in levels}
    column_of = {name: column for column, name in enumerate(sorted(set(monitor_of.values())))}
    if "" in column_of:
        raise BadInputError(f"a {sensor} level has no name")
    check_size(columns=len(column_of), cells=len(column_of) * len(rows))
    rssi = np.full((len(rows), len(column_of)), NOT_HEARD, dtype=np.float32)
    for row, (_, levels) in enumerate(rows):
        for key, dbm in levels.items():
            if (level := numbers.level_of_number(dbm)) != NOT_HEARD:
                rssi[row, column_of[monitor_of[key]]] = (
                    NOT_LISTENING if level == numbers.IMPOSSIBLE else level
                )
    return Survey.from_levels(
        tuple(column_of),
        rssi,
        zone=name_array([record.location or "" for record, _ in rows]),
        device=name_array([(record.device or "").removeprefix(f"{sensor}-") for record, _ in rows]),
        time=[(record.milliseconds or np.nan) / 1_000 for record, _ in rows],
    )


def _records(data: bytes) -> Iterator[tuple[_Record, _Levels]]:
    for number, value in enumerate(_values(data), start=1):
        try:
            record = _Record.model_validate(value)
            yield record, _Levels.model_validate(record.sensors)
        except ValidationError as error:
            first = error.errors()[0]
            keys = " in ".join(map(repr, reversed(first["loc"])))
            problem = explain(first, keys) if keys else "it is no JSON object"
            raise BadInputError(f"record {number} is not one of FIND3's: {problem}") from error


def _values(data: bytes) -> Iterator[object]:
    """The records, whether they come one after another, in a list, or in a reply's `data`."""
    check_size(rows=data.count(b"{") // 3)  # a record, its sensors, and one radio's levels
    decoder = json.JSONDecoder()
    try:
        text = data.decode("utf-8-sig").rstrip()
        end = 0
        while end < len(text):
            space = _SPACE.match(text, end)
            value, end = decoder.raw_decode(text, space.end() if space else end)
            if isinstance(value, dict) and "success" in value:
                value = value.get("data") or []
            yield from value if isinstance(value, list) else [value]
    except UnicodeDecodeError as error:
        raise BadInputError("the file is not UTF-8 text, as FIND3's dumps are") from error
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"the file is not the JSON that FIND3's -dump writes: {error}") from error
