"""Keeps the server's stream of states open, and tells the entities of each."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from typing import Any, Final, NamedTuple

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import ConfigEntryAuthFailed
from homeassistant.helpers.update_coordinator import DataUpdateCoordinator, UpdateFailed

from .client import HubClient, ServerError, TokenError
from .const import CONF_STRANGERS, DOMAIN
from .state import SiteState

log = logging.getLogger(__name__)

# Waits between attempts to connect double from one second up to this.
LONGEST_WAIT_S: Final = 10


class RuntimeData(NamedTuple):
    """What a loaded entry holds."""

    coordinator: "Coordinator"
    forwarding: Callable[[], dict[str, Any]]  # figures for the diagnostics


RoomprintEntry = ConfigEntry[RuntimeData]


class Coordinator(DataUpdateCoordinator[SiteState]):
    """The latest state. It is never polled, and `last_update_success` is false while the stream is down."""

    config_entry: RoomprintEntry

    def __init__(self, hass: HomeAssistant, entry: RoomprintEntry, client: HubClient) -> None:
        super().__init__(hass, log, config_entry=entry, name=DOMAIN)
        self.client = client
        self.strangers: bool = entry.options[CONF_STRANGERS]

    async def listen(self) -> None:
        """Follow the stream through every outage, until the token is refused."""
        wait_s = 1
        while True:
            try:
                async for state in self.client.states(counts=self.strangers):
                    if not self.last_update_success:
                        log.info("Connected to %s again", self.client.url)
                    wait_s = 1
                    self.async_set_updated_data(state)
            except ServerError as error:
                self.async_set_update_error(error)
                if isinstance(error, TokenError):
                    self.config_entry.async_start_reauth(self.hass)
                    return
            await asyncio.sleep(wait_s)
            wait_s = min(2 * wait_s, LONGEST_WAIT_S)

    async def _async_update_data(self) -> SiteState:
        """The first state, for set-up."""
        try:
            async with aclosing(self.client.states(counts=self.strangers)) as states:
                return await anext(states)
        except TokenError as error:
            raise ConfigEntryAuthFailed(str(error)) from error
        except ServerError as error:
            raise UpdateFailed(str(error)) from error
