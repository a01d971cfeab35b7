"""From readings to live estimates and counts."""
