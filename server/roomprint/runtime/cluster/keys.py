"""The day's pseudonym key, shared through NATS. In PostgreSQL it would end up in every dump."""

import secrets
from contextlib import suppress
from typing import Final

from nats.js import JetStreamContext, errors

from roomprint.operations.ingest.identities import key_days
from roomprint.storage.keys import KEY_BYTES
from roomprint_shared.errors import UnavailableError

BUCKET: Final = "roomprint-keys"


class SharedKeys:
    """A `KeyStore` in NATS. Ingest must not wait, so keys are fetched before their day begins."""

    def __init__(self) -> None:
        self._keys: dict[int, bytes] = {}
        self._days = range(0)

    def key(self, day: int) -> bytes:
        """The key of a day, if it has been fetched."""
        if day not in self._keys:
            raise UnavailableError("today's pseudonym key has not yet come from NATS")
        return self._keys[day]

    def keep_only(self, days: range) -> None:
        """Drop the other days' keys from memory. `fetch` removes them from NATS."""
        for old in [known for known in list(self._keys) if known not in days]:
            self._keys.pop(old, None)

    def doubt(self) -> None:
        """Have the next `fetch` look again, and put the keys back if NATS has lost them."""
        self._days = range(0)

    async def fetch(self, streams: JetStreamContext, now: float) -> None:
        """Whichever replica asks first makes the key, and all read the one that was stored."""
        days = key_days(now)
        if days == self._days:
            return
        bucket = await streams.create_key_value(bucket=BUCKET, history=1)
        for day in days:
            with suppress(errors.KeyWrongLastSequenceError):
                await bucket.create(str(day), self._keys.get(day) or secrets.token_bytes(KEY_BYTES))
            self._keys[day] = (await bucket.get(str(day))).value or b""
        for name in await bucket.keys():
            if not days.start <= int(name) <= days.stop:  # another replica may be a moment ahead
                with suppress(errors.KeyNotFoundError, errors.APIError):  # another replica was quicker
                    # Unlike a purge, this overwrites the message on disk.
                    await streams.delete_msg(f"KV_{BUCKET}", (await bucket.get(name)).revision or 0)
        self._days = days
