"""How a server's certificate is checked."""

import ssl
from pathlib import Path


def tls_context(ca: Path | None = None) -> ssl.SSLContext:
    """Trusts the PEM certificates in `ca`, or else the system's. It accepts what curl accepts, on any Python.

    Python 3.13 adds checks of form that a CA from plain `openssl req -x509` fails, and earlier versions
    refuse an intermediate CA without its root. Signatures, dates and host names are always checked.
    """
    context = ssl.create_default_context(cafile=ca)
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
