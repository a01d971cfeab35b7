from homeassistant.config_entries import ConfigFlow


class ProxyFlow(ConfigFlow, domain="proxy_maker"):
    async def async_step_user(self, source):
        await self.async_set_unique_id(source)
        return self.async_create_entry(title=source, data={})
