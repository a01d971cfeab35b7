"""Names that several modules share."""

from typing import Final

DOMAIN: Final = "roomprint"
CONF_SITE: Final = "site"
CONF_CERTIFICATE: Final = "certificate"
CONF_STRANGERS: Final = "strangers"
