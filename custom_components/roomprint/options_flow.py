"""Choosing what to track. The server keeps the choice, so a device that is deleted there stays deleted."""

from typing import Any, Final

import probatio
from homeassistant.config_entries import ConfigEntryState, ConfigFlowResult, OptionsFlowWithReload
from homeassistant.const import CONF_NAME
from homeassistant.helpers.selector import SelectOptionDict, SelectSelector, SelectSelectorConfig

from .client import HubClient, ServerError
from .const import CONF_STRANGERS
from .coordinator import Coordinator
from .identities import Candidate, candidates, key_of
from .inventory import as_name
from .state import DeviceState

CARRIED: Final = "carried"
OTHERS: Final = "others"


class ChoosingFlow(OptionsFlowWithReload):
    """One form with two lists of devices, and then a form for each new device's name."""

    _client: HubClient
    # As they were when the form was opened, so that a device that is added meanwhile is not removed.
    _tracked: dict[str, DeviceState]
    _candidates: dict[str, Candidate]
    _unnamed: list[tuple[Candidate, bool]]  # with whether a person carries it
    _strangers: bool

    async def async_step_init(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        """Choose the devices, and whether to count strangers."""
        errors, cause = {}, ""
        if user_input is None:
            entry = self.config_entry
            if (
                entry.state is not ConfigEntryState.LOADED
                or not entry.runtime_data.coordinator.last_update_success
            ):
                return self.async_abort(reason="not_connected")
            user_input = self._open(entry.runtime_data.coordinator)
        elif set(user_input[CARRIED]) & set(user_input[OTHERS]):
            errors = {OTHERS: "in_both"}
        else:
            try:
                await self._apply(user_input)
            except ServerError as error:
                errors, cause = {"base": "failed"}, str(error)
            else:
                return await self.async_step_name()
        return self.async_show_form(
            step_id="init",
            data_schema=self.add_suggested_values_to_schema(self._schema(), user_input),
            errors=errors,
            description_placeholders={"cause": cause},
        )

    async def async_step_name(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        """Name the next new device, which enrols it."""
        errors, cause = {}, ""
        if user_input is not None:
            candidate, carried = self._unnamed[0]
            try:
                await self._client.track(as_name(user_input[CONF_NAME]), candidate.identity, carried=carried)
            except ServerError as error:
                errors, cause = {"base": "failed"}, str(error)
            else:
                del self._unnamed[0]
        if not self._unnamed:
            return self.async_create_entry(data={CONF_STRANGERS: self._strangers})
        candidate = self._unnamed[0][0]
        return self.async_show_form(
            step_id="name",
            data_schema=probatio.Schema({probatio.Required(CONF_NAME, default=candidate.name): str}),
            errors=errors,
            description_placeholders={"device": _label(candidate), "cause": cause},
        )

    def _open(self, coordinator: Coordinator) -> dict[str, Any]:
        """Take stock of the devices, and return the form's values."""
        self._client = coordinator.client
        self._tracked = {key_of(device): device for device in coordinator.data.devices.values()}
        addresses = {device["address"] for device in self._tracked.values()}
        self._candidates = {key: each for key, each in candidates(self.hass).items() if key not in addresses}
        return {
            CARRIED: [key for key, device in self._tracked.items() if device["carried"]],
            OTHERS: [key for key, device in self._tracked.items() if not device["carried"]],
            CONF_STRANGERS: coordinator.strangers,
        }

    def _schema(self) -> probatio.Schema:
        labels = {key: _label(candidate) for key, candidate in self._candidates.items()}
        labels |= {key: device["name"] for key, device in self._tracked.items()}
        options = [SelectOptionDict(value=key, label=label) for key, label in labels.items()]
        devices = SelectSelector(SelectSelectorConfig(options=options, multiple=True, custom_value=True))
        return probatio.Schema(
            {
                probatio.Optional(CARRIED, default=list): devices,
                probatio.Optional(OTHERS, default=list): devices,
                probatio.Optional(CONF_STRANGERS, default=False): bool,
            }
        )

    async def _apply(self, given: dict[str, Any]) -> None:
        """Change and remove the devices that are tracked, and list the new ones."""
        chosen = dict.fromkeys(given[CARRIED], True) | dict.fromkeys(given[OTHERS], False)
        for key, device in list(self._tracked.items()):
            if key not in chosen:
                await self._client.release(device["name"])
                del self._tracked[key]
            elif chosen[key] != device["carried"]:
                await self._client.track(device["name"], {}, carried=chosen[key])
        self._strangers = given[CONF_STRANGERS]
        self._unnamed = [
            (self._candidates.get(key) or Candidate("Device", key, {"address": key}), carried)
            for key, carried in chosen.items()
            if key not in self._tracked
        ]


def _label(candidate: Candidate) -> str:
    return f"{candidate.name} ({candidate.detail})"
