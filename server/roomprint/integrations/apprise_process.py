"""A program that checks an Apprise URL and sends one message to it. The server runs it, and never imports it.

It reads `{"url", "title", "body"}` as JSON, and writes `{"service"}` or `{"error"}`. Without a title, it only
checks the URL. Apprise's own messages may quote the URL, so none of them is passed on.
"""

import io
import json
import logging
import re
import ssl
import sys
from typing import Final

import apprise
from apprise.plugins import url_to_dict
from urllib3.util import ssl_ as urllib3_ssl

# Mail, chat, push and paging services that are reached over SMTP or HTTP. Others of Apprise's can write to
# the desktop, a printer, a USB device or the system log.
SCHEMES: Final = (
    *("mailto", "mailtos", "mailgun", "sendgrid", "slack", "discord", "tgram", "telegram"),
    *("workflow", "workflows", "gchat", "mmost", "mmosts", "matrix", "matrixs", "rocket", "rockets"),
    *("zulip", "webex", "wxteams", "signal", "signals", "ntfy", "ntfys", "gotify", "gotifys", "pover"),
    *("pagerduty", "opsgenie", "twilio", "apprise", "apprises", "json", "jsons"),
)
# These only say whom to tell, and how. Others can name a local file, or switch off checks on the connection.
OPTIONS: Final = frozenset(
    {"to", "cc", "bcc", "from", "name", "reply", "smtp", "mode", "user", "pass", "password", "port", "format"}
    | {
        "token",
        "key",
        "apikey",
        "auth",
        "region",
        "channel",
        "channels",
        "team",
        "botname",
        "thread",
        "topic",
    }
    | {"priority", "severity", "sound", "silent", "tags", "ping", "image", "v", "version", "threadkey"}
    | {"api-version", "sp", "sv", "sig", "pa", "route", "routeid"}  # in the addresses that Teams gives out
)
# What to say, by the first pattern that is found in Apprise's log.
_CAUSES: Final = {
    r"error=(\d{3})\b": "the service answered {}",
    r"\((5[0-9]{2}|4[0-9]{2}), b['\"]": "the mail server answered {}",
    r"CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted",
    r"STARTTLS|WRONG_VERSION_NUMBER": "it does not speak TLS in the way that the URL says",
    r"AUTH extension not supported": "the mail server takes no password on this connection",
    r"Connection refused": "cannot connect: the connection was refused",
    r"service not known|name resolution|nor servname": "cannot connect: its host is not known",
    r"timed out": "it did not answer in time",
}


def _service(url: str) -> apprise.NotifyBase:
    """Raises ValueError, in words that are safe to show."""
    if url.partition("://")[0].lower() not in (*SCHEMES, "https"):  # a chat's own address is recognised too
        raise ValueError(f"a notifier's URL begins with one of {', '.join(SCHEMES)}, and then ://")
    unusable = ValueError(
        "this is not a complete Apprise URL; check it, and write a / or @ in a password as %2F or %40"
    )
    asset = apprise.AppriseAsset(
        app_id="roomprint",
        app_desc="roomprint",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        http_redirects=False,
    )
    try:
        parts = url_to_dict(url)  # type: ignore[no-untyped-call]
    except Exception:  # noqa: BLE001 - each service has a parser of its own
        raise unusable from None
    if not parts or parts["schema"] not in SCHEMES:
        raise unusable
    if not OPTIONS.issuperset(parts.get("qsd", ())):
        raise ValueError(f"after its ?, a notifier's URL may have only {', '.join(sorted(OPTIONS))}")
    service = apprise.Apprise.instantiate(parts, asset)
    if service is None or (parts["schema"].startswith("mailto") and not getattr(service, "targets", None)):
        raise unusable
    return service


def _outcome(request: dict[str, str]) -> dict[str, str]:
    log = io.StringIO()
    logging.basicConfig(stream=log, level=logging.DEBUG)
    try:
        service = _service(request["url"])
    except ValueError as error:
        return {"error": str(error)}
    if "title" not in request or apprise.Apprise(service).notify(
        request["body"], request["title"], body_format=apprise.NotifyFormat.TEXT
    ):
        return {"service": str(service.service_name)}
    found = ((re.search(pattern, log.getvalue()), words) for pattern, words in _CAUSES.items())
    causes = (words.format(*match.groups()) for match, words in found if match)
    return {"error": next(causes, "the service did not take the message; check the URL")}


if __name__ == "__main__":
    # Accept the CAs that `roomprint_shared.tls` accepts. Apprise takes no TLS context of ours.
    for module in (ssl, urllib3_ssl):
        vars(module)["VERIFY_X509_STRICT"] = 0
    json.dump(_outcome(json.load(sys.stdin)), sys.stdout)
