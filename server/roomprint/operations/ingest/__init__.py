"""Timestamps monitors' readings, replaces their addresses with device keys, and stores them."""
