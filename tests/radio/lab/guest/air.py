"""How loudly each radio hears each other one."""

from random import Random


class Air:
    def __init__(self):
        self._links = {}
        self._random = Random(0)

    def link(self, one, other, rssi, noise_db=0):
        """The same both ways. With an `rssi` of None, or until they are linked, they are out of range."""
        self._links[one, other] = self._links[other, one] = None if rssi is None else (rssi, noise_db)

    def level(self, sender, receiver):
        link = self._links.get((sender, receiver))
        return link and round(self._random.gauss(*link))
