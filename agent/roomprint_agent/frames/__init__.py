"""Decodes frames to their sender's address and RSSI. Free of I/O, and reads no payload."""
