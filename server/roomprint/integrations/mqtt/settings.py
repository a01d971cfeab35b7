"""Which broker, for which site, and what goes in and out."""

from typing import Annotated, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, FilePath, SecretStr, ValidationInfo
from pydantic_settings import NoDecode

from roomprint.settings import ServerSettings
from roomprint_shared.tls import tls_context
from roomprint_shared.wire import Name

Source = Literal["espresense", "openmqttgateway"]


class Login(NamedTuple):
    """The parts of a broker's URL."""

    host: str
    port: int
    tls: bool
    username: str | None
    password: str | None

    @classmethod
    def of(cls, url: SecretStr) -> "Login":
        """No error repeats any of the URL, since a misplaced password may be any part of it."""
        try:
            parts = urlsplit(url.get_secret_value().strip())
            tls = {"mqtt": False, "mqtts": True}[parts.scheme]
            port = parts.port or (8883 if tls else 1883)
            sound = parts.hostname and not (parts.path.strip("/") or parts.query or parts.fragment)
        except (KeyError, ValueError):
            sound = False
        if not sound:
            raise ValueError(
                "write mqtt://user:password@host:1883 or mqtts://...; "
                "a password with / ? # [ ] or % goes in ROOMPRINT_MQTT_PASSWORD"
            )
        username, password = (text and unquote(text) for text in (parts.username, parts.password))
        return cls(parts.hostname or "", port, tls, username, password)


def _sound(url: SecretStr) -> SecretStr:
    Login.of(url)
    return url


def _given_with_broker(site: str, info: ValidationInfo) -> str:
    if info.data.get("mqtt_url") and not site:
        raise ValueError("name the one site that this broker may see and feed")
    return site


def _words(text: object) -> object:
    return text.lower().replace(",", " ").split() if isinstance(text, str) else text


def _topic(prefix: str) -> str:
    if not prefix.strip("/") or not prefix.isprintable() or set(prefix) & set("+#"):
        raise ValueError("a prefix is a topic with no wildcards, such as home/upstairs")
    return prefix.rstrip("/")


def _certificates(path: FilePath) -> FilePath:
    try:
        tls_context(path)
    except OSError:
        raise ValueError("this is no readable file of PEM certificates") from None
    return path


_Prefix = Annotated[str, Field(max_length=200), AfterValidator(_topic)]


class MqttSettings(ServerSettings):
    """The ROOMPRINT_MQTT_* settings."""

    mqtt_url: Annotated[SecretStr, AfterValidator(_sound)] | None = None
    mqtt_password: SecretStr | None = None
    mqtt_ca: Annotated[FilePath, AfterValidator(_certificates)] | None = None
    # Never guessed: a site that was added later must not find its people on another's broker.
    mqtt_site: Annotated[Name | Literal[""], AfterValidator(_given_with_broker)] = ""
    # Off, since a message carries no token: whoever may publish on these topics can move devices.
    mqtt_inputs: Annotated[frozenset[Source | Literal["corrections"]], NoDecode, BeforeValidator(_words)] = (
        frozenset()
    )
    mqtt_publish: bool = True
    mqtt_prefix: _Prefix = "roomprint"
    mqtt_discovery_prefix: _Prefix = "homeassistant"
    mqtt_espresense_prefix: _Prefix = "espresense"
    mqtt_openmqttgateway_prefix: _Prefix = "home"

    @property
    def sources(self) -> list[Source]:
        """The inputs that are other makers' nodes."""
        return sorted(each for each in self.mqtt_inputs if each != "corrections")
