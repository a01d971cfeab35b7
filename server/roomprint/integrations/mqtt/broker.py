"""Staying connected to the broker, whatever becomes of it."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from typing import Final, Protocol

from aiomqtt import Client, Message, MqttError, Will

from roomprint.integrations import background
from roomprint.integrations.metrics import MQTT_CONNECTED
from roomprint.integrations.mqtt.settings import Login, MqttSettings
from roomprint.runtime.base import Runtime
from roomprint_shared.errors import RoomprintError
from roomprint_shared.retrying import ThrottledLog, backoff_s
from roomprint_shared.tls import tls_context

log = logging.getLogger(__name__)

# The broker publishes our last will after one and a half of these in silence.
KEEP_ALIVE_S: Final = 20
LONGEST_WAIT_S: Final = 10.0


class Role(Protocol):
    """What is done over one connection. A new one is made for each, so nothing stale outlives an outage."""

    name: str
    period_s: float
    topics: list[str]
    will: Will | None

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Take one message. It is called on the event loop, and must not block."""

    async def step(self, client: Client) -> None:
        """Do the periodic work, every `period_s` seconds."""

    async def cut_off(self) -> None:
        """React to the loss of the connection."""


NewRole = Callable[[MqttSettings, Runtime], Role]


def connected(
    settings: MqttSettings, new_role: NewRole, runtime: Runtime
) -> AbstractAsyncContextManager[None]:
    """The service that keeps one role connected to the broker."""
    return background.running(_Connection(settings, partial(new_role, settings, runtime)).keep)


class _Connection:
    def __init__(self, settings: MqttSettings, new_role: Callable[[], Role]) -> None:
        assert settings.mqtt_url is not None
        self._settings, self._new_role, self._login = settings, new_role, Login.of(settings.mqtt_url)
        self._warnings = ThrottledLog(log)

    async def keep(self, stopping: asyncio.Event) -> None:
        failures, wait_s, where = 0, 0.0, f"{self._login.host}:{self._login.port}"
        while await background.pause(stopping, wait_s):
            role = self._new_role()
            is_connected = MQTT_CONNECTED.labels(self._settings.mqtt_site, role.name)
            try:
                async with self._client(role) as client:
                    codes = (
                        await client.subscribe([(topic, 0) for topic in role.topics]) if role.topics else ()
                    )
                    if any(getattr(code, "is_failure", False) for code in codes):
                        log.warning("the broker does not let us subscribe to all of %s", role.topics)
                    log.info("%s: connected to the broker at %s", role.name, where)
                    is_connected.set(1)
                    failures = 0
                    self._warnings.reset()
                    await self._converse(client, role, stopping)
            except Exception as error:  # noqa: BLE001 - whatever it was, a new connection is the cure
                unexpected = not isinstance(error, MqttError)
                message = "%s: no connection to the broker at %s, and trying again: %s"
                self._warnings.warning(message, role.name, where, error, trace=unexpected)
                with suppress(RoomprintError):
                    await role.cut_off()
            finally:
                is_connected.set(0)
            failures += 1
            wait_s = backoff_s(failures, first_s=1, longest_s=LONGEST_WAIT_S)

    async def _converse(self, client: Client, role: Role, stopping: asyncio.Event) -> None:
        lost = asyncio.ensure_future(anext(client.messages))  # no message is queued, so this only ever fails
        try:
            while await background.pause(stopping, role.period_s):
                if lost.done():
                    lost.result()
                try:
                    await role.step(client)
                except RoomprintError as error:
                    self._warnings.warning("%s is waiting: %s", role.name, error)
            if role.will:  # the broker sends none after a clean goodbye
                await client.publish(role.will.topic, role.will.payload, qos=1, retain=True)
        finally:
            lost.cancel()
            with suppress(MqttError, asyncio.CancelledError):
                await lost

    def _client(self, role: Role) -> Client:
        warnings, login, password = self._warnings, self._login, self._settings.mqtt_password

        class Unqueued(asyncio.Queue[Message]):
            """A message is dealt with as it is read, so a flood backs up in the broker and not here."""

            def put_nowait(self, item: Message) -> None:
                try:
                    role.receive(item.topic.value, item.payload, item.retain)
                except Exception as error:  # noqa: BLE001 - and its text may quote an address or a key
                    warnings.warning("%s: a message was skipped, by a %s", role.name, type(error).__name__)

        return Client(
            login.host,
            login.port,
            username=login.username,
            password=password.get_secret_value() if password else login.password,
            identifier=f"roomprint{secrets.token_hex(6)}",
            tls_context=tls_context(self._settings.mqtt_ca) if login.tls else None,
            will=role.will,
            keepalive=KEEP_ALIVE_S,
            queue_type=Unqueued,
        )
