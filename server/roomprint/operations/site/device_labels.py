"""Taking a deleted device's name and address out of surveys and walks, however they are spelt there."""

import base64
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Final

import numpy as np
from sqlalchemy import select

from roomprint.operations.site import irk
from roomprint.science.data.columns import LABELS
from roomprint.storage import arrays
from roomprint.storage.models import Device, StoredSurvey, StoredWalk, WalkNote
from roomprint.storage.store import OpenSite
from roomprint.tables import survey_csv
from roomprint_shared.addresses import canonical, mac_bytes
from roomprint_shared.tables.files import contents
from roomprint_shared.tables.header import find_grid

_WORD: Final = re.compile(r"[^\W_]+")
# A shorter name, such as "a" or "tv", turns up in other text by chance, so it must be the whole text.
SHORTEST_WITHIN_TEXT: Final = 3


class DeviceLabels:
    """Finds one device's present and former names and addresses, and its IRK, in text.

    Case, accents, spaces and punctuation are ignored. `others` are the names and addresses of the devices
    that stay, which are left alone however like this one's they are.
    """

    def __init__(self, device: Device, others: Iterable[str] = ()) -> None:
        self.neutral = f"deleted-{device.id}"
        keys = irk.both_orders(device.irk) if device.irk else ()
        labels = [device.name, *filter(None, [device.address]), *device.former_labels]
        labels += [text for key in keys for text in (key.hex(), base64.b64encode(key).decode())]
        self._whole = {_folded(label) or label for label in labels}
        self._whole |= {_folded(re.sub("^(ibeacon|eddystone):", "", label)) for label in labels} - {""}
        # Likewise a short number, which may be a date or a level.
        self._within = {
            label for label in self._whole if len(label) >= (12 if label.isdigit() else SHORTEST_WITHIN_TEXT)
        }
        self._longest = max(map(len, self._whole))
        self._resolver = irk.Resolver(dict.fromkeys(keys, self.neutral))
        self._others = frozenset(others)

    def neutralised(self, text: str) -> str:
        """The text, with the neutral label wherever it named the device."""
        address = canonical(text)
        if text in self._others or address in self._others:
            return text
        mac = mac_bytes(address)
        if (_folded(address) or address) in self._whole or (mac and self._resolver.owner_of_address(mac)):
            return self.neutral
        if re.sub(r"(?<=\D)\d\d?$", "", _folded(text)) in self._whole:  # "phone 2" is another phone
            return text
        composed = unicodedata.normalize("NFC", text)
        spans = self._spans(composed)
        for start, end in reversed(spans):
            composed = composed[:start] + self.neutral + composed[end:]
        return composed if spans else text

    def _spans(self, text: str) -> list[tuple[int, int]]:
        """Where a run of whole words spells one of the labels."""
        words, spans = list(_WORD.finditer(text)), [(0, 0)]
        for first, word in enumerate(words):
            run, end = "", 0
            for last in words[first : first + self._longest]:
                run += _folded(last[0])
                end = last.end() if run in self._within else end
            if end and word.start() >= spans[-1][1]:
                spans.append((word.start(), end))
        return spans[1:]


def neutralise(site: OpenSite, device: Device) -> None:
    """Give a device a neutral label in every survey and open walk. It is the one edit that a survey gets.

    Maps and the results of jobs need none: they are made from rows whose devices are only numbered.
    """
    staying = select(Device.name, Device.address).where(Device.site_id == site.row.id, Device.id != device.id)
    labels = DeviceLabels(device, (text for row in site.db.execute(staying) for text in row if text))
    for survey in site.all(StoredSurvey):
        _in_survey(survey, labels)
        site.db.flush()
        site.db.expire(survey)  # or every original would be in memory at once
    for walk in site.all(StoredWalk, StoredWalk.open):
        for note in site.db.scalars(select(WalkNote).filter_by(walk_id=walk.id, kind="scan")):
            note.content = {**note.content, "device": labels.neutralised(note.content["device"])}


def _in_survey(row: StoredSurvey, labels: DeviceLabels) -> None:
    row.name = labels.neutralised(row.name)
    row.summary = {**row.summary, "warnings": list(map(labels.neutralised, row.summary["warnings"]))}
    new = {label: labels.neutralised(label) for label in row.summary["devices"]}
    if list(new) != list(new.values()) or _original_names_it(row, labels):
        survey = arrays.unpack(row.arrays)
        survey = replace(survey, device=np.array([new.get(label, label) for label in survey.device.tolist()]))
        row.original, row.arrays = survey_csv(survey).encode(), arrays.pack(survey)
        row.summary = {**row.summary, "devices": survey.distinct("device")}


def _original_names_it(row: StoredSurvey, labels: DeviceLabels) -> bool:
    """The file as it arrived may name the device where the import did not look, as in a column of notes."""
    cells: set[str] = set()
    for line in find_grid(contents(row.original), LABELS).rows():
        cells.update(line)
    cells.difference_update(
        LABELS, *(row.summary[kind] for kind in ("zones", "floors", "monitors", "devices"))
    )
    texts = (cell for cell in cells if not re.fullmatch(r"[-+]?[\d.,]*", cell))
    return any(labels.neutralised(text) != text for text in texts)


def _folded(text: str) -> str:
    return "".join(_WORD.findall(unicodedata.normalize("NFKD", text).casefold()))
