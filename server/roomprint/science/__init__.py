"""Fingerprints, maps, tracking and diagnostics, free of I/O, clocks and the web."""
