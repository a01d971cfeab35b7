"""Bytes from a radio to who sent them and how loudly. Free of I/O, and reads no payload."""
