"""An agent's parts on a clock that moves only when told, reporting to a scripted server."""

import json

import httpx2

from roomprint_agent.spool import Spool
from roomprint_agent.uplink import Uplink
from roomprint_shared.client import SiteClient
from roomprint_shared.wire import Batch, Orders

SERVER_AHEAD_S = 1_800_000_000


class Link:
    """`trouble` is a response to give, or an error to raise, in place of a receipt."""

    def __init__(self):
        self.now = 1_000.0
        self.orders, self.trouble = Orders(), None
        self.tries, self.batches = [], []
        self.client = SiteClient("http://server", "home", "token")
        self.client.http = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        self.uplink = Uplink(self.client, Spool(None, "boot"), self.clock)

    def clock(self):
        return self.now

    def sleep(self, seconds):
        self.now += max(seconds, 1e-6)

    def send_for(self, seconds):
        end = self.now + seconds
        while self.now < end:
            self.sleep(min(self.uplink.step(), end - self.now))

    def _answer(self, request):
        batch = Batch.model_validate(json.loads(request.content))
        self.tries.append((self.now, batch))
        if isinstance(self.trouble, Exception):
            raise self.trouble
        if self.trouble:
            return self.trouble
        self.batches.append((self.now, batch))
        receipt = {"accepted": len(batch.readings), "time": self.now + SERVER_AHEAD_S}
        return httpx2.Response(200, json=receipt | self.orders.model_dump())
