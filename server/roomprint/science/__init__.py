"""Fingerprints, maps, tracking and diagnostics, free of I/O, clocks and the web.

The names are listed in `__init__.pyi`. Each is imported when it is first used, so that a server never loads
what only diagnostics need.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
