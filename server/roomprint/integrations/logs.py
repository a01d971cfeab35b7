"""The server's log: a line of JSON for each record, or plain text in a terminal."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Annotated, Final, Literal

from pydantic import BeforeValidator
from typing_extensions import override

from roomprint.settings import ServerSettings

# Whatever else a record has was given as `extra`. Uvicorn adds a coloured copy of its message.
_BUILT_IN: Final = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_AnyCase = BeforeValidator(str.lower)


class LogSettings(ServerSettings):
    """ROOMPRINT_LOG_FORMAT and ROOMPRINT_LOG_LEVEL."""

    log_format: Annotated[Literal["auto", "json", "text"], _AnyCase] = "auto"
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _AnyCase] = "info"


class JsonLines(logging.Formatter):
    """Formats a record as one line of JSON, with its `extra` fields."""

    @override
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{key: value for key, value in vars(record).items() if key not in _BUILT_IN},
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return json.dumps(fields, default=str)


def configure_logging() -> None:
    """Send this process's log to standard error, as the settings say."""
    settings = LogSettings.of()
    as_text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(
        logging.Formatter("%(asctime)s %(levelname)s %(message)s") if as_text else JsonLines()
    )
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Below warnings, libraries log URLs and topics, and those hold tokens, addresses and keys.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("roomprint").setLevel(level)
    logging.captureWarnings(True)
