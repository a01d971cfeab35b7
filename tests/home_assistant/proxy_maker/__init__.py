"""Stands where ESPHome's or Shelly's integration would: it owns each proxy's entry and device."""


async def async_setup_entry(hass, entry):
    return True


async def async_unload_entry(hass, entry):
    return True
