"""How a server is set up: from ROOMPRINT_* environment variables, or the command line."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from roomprint_shared.errors import BadInputError
from roomprint_shared.validation import explain


class ServerSettings(BaseSettings):
    """The settings of one process: `database_url` is read from ROOMPRINT_DATABASE_URL, and so on."""

    model_config = SettingsConfigDict(
        env_prefix="ROOMPRINT_", env_ignore_empty=True, str_strip_whitespace=True
    )

    data: Path = Path("roomprint-data")
    host: str = "127.0.0.1"
    database_url: SecretStr | None = None
    admin_token: SecretStr | None = None
    public_url: HttpUrl | None = None  # by which monitors reach the server
    nats_url: SecretStr | None = None  # with it, workers do the tracking
    partitions: int = Field(8, ge=1, le=256)  # the most workers that can share it
    audit_days: float = Field(400, ge=1, le=36_500)  # not a site's setting, so that no request can shorten it

    @classmethod
    def of(cls, **given: Any) -> Self:
        """The settings given, and the rest from the environment."""
        try:
            return cls(**given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise BadInputError(explain(problem, f"ROOMPRINT_{str(problem['loc'][0]).upper()}")) from None
