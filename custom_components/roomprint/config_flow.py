"""Joining a server with a one-time code, and joining again when the token or the address changes."""

import ssl
from collections.abc import Mapping
from typing import Any

import probatio
from homeassistant.config_entries import (
    SOURCE_RECONFIGURE,
    ConfigEntry,
    ConfigFlow,
    ConfigFlowResult,
)
from homeassistant.const import CONF_CODE, CONF_TOKEN, CONF_URL
from homeassistant.core import callback
from homeassistant.helpers.selector import TextSelector, TextSelectorConfig, TextSelectorType
from yarl import URL

from .client import Connection, ServerError, TokenError
from .const import CONF_CERTIFICATE, CONF_SITE, CONF_STRANGERS, DOMAIN
from .options_flow import ChoosingFlow


class _FieldError(Exception):
    """Its arguments are a field of the form, and the translation key of what is wrong with it."""


class JoiningFlow(ConfigFlow, domain=DOMAIN):
    """Three ways into one form: the server's address, a join code, and a private CA's certificate."""

    @staticmethod
    @callback
    def async_get_options_flow(_: ConfigEntry) -> ChoosingFlow:
        """The flow that chooses what to track."""
        return ChoosingFlow()

    async def async_step_user(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        """Join for the first time."""
        return await self._ask("user", user_input, None)

    async def async_step_reauth(self, _: Mapping[str, Any]) -> ConfigFlowResult:
        """The server has refused the token."""
        return await self.async_step_reauth_confirm()

    async def async_step_reauth_confirm(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        """Join again with a new code."""
        return await self._ask("reauth_confirm", user_input, self._get_reauth_entry())

    async def async_step_reconfigure(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        """Change the address or the certificate. That needs no code."""
        return await self._ask("reconfigure", user_input, self._get_reconfigure_entry())

    async def _ask(
        self, step: str, given: dict[str, Any] | None, entry: ConfigEntry | None
    ) -> ConfigFlowResult:
        errors, cause = {}, ""
        if given is not None:
            try:
                return await self._join(given, entry)
            except _FieldError as error:
                errors = dict([error.args])
            except TokenError:
                errors = {CONF_CODE: "invalid_code"}
            except ServerError as error:
                errors, cause = {"base": "failed"}, str(error)
        code = probatio.Optional if self.source == SOURCE_RECONFIGURE else probatio.Required
        schema = probatio.Schema(
            {
                probatio.Required(CONF_URL): TextSelector(TextSelectorConfig(type=TextSelectorType.URL)),
                code(CONF_CODE): TextSelector(TextSelectorConfig(type=TextSelectorType.PASSWORD)),
                probatio.Optional(CONF_CERTIFICATE): TextSelector(TextSelectorConfig(multiline=True)),
            }
        )
        return self.async_show_form(
            step_id=step,
            data_schema=self.add_suggested_values_to_schema(schema, given or (entry.data if entry else {})),
            errors=errors,
            description_placeholders={"cause": cause},
        )

    async def _join(self, given: dict[str, Any], entry: ConfigEntry | None) -> ConfigFlowResult:
        code = given.get(CONF_CODE, "").strip()
        data: dict[str, Any] = {
            CONF_URL: _server_url(given[CONF_URL]),
            CONF_CERTIFICATE: given.get(CONF_CERTIFICATE),
        }
        try:
            connection = await Connection.open(self.hass, data[CONF_URL], data[CONF_CERTIFICATE])
        except (ssl.SSLError, TypeError) as error:  # the second is for text that is not ASCII
            raise _FieldError(CONF_CERTIFICATE, "invalid_certificate") from error
        if entry and not code:
            await connection.call("GET", "/whoami", entry.data[CONF_TOKEN])
            return self.async_update_reload_and_abort(entry, data_updates=data)
        if not (code.isascii() and code.replace("_", "").isalnum()):
            raise _FieldError(CONF_CODE, "invalid_code")
        joined = await connection.call("POST", "/hub/join", code)
        data |= {CONF_SITE: joined["site"], CONF_TOKEN: joined["token"]}
        # Joining has revoked the hub's last token, so whichever entry had that one needs this one.
        same = await self.async_set_unique_id(f"{joined['uuid']}-{joined['hub']}", raise_on_progress=False)
        if same and same is not entry:
            return self.async_update_reload_and_abort(same, data=data, reason="already_configured")
        if entry:
            return self.async_update_reload_and_abort(
                entry, unique_id=self.unique_id, title=joined["site"], data=data
            )
        return self.async_create_entry(title=joined["site"], data=data, options={CONF_STRANGERS: False})


def _server_url(text: str) -> str:
    """The address without what a browser's address bar adds to it."""
    try:
        url = URL(text.strip() if "://" in text else f"http://{text.strip()}")
    except ValueError as error:
        raise _FieldError(CONF_URL, "invalid_url") from error
    if url.scheme not in ("http", "https") or not url.host or url.user or url.password:
        raise _FieldError(CONF_URL, "invalid_url")
    return str(url.with_query(None).with_fragment(None)).rstrip("/")
