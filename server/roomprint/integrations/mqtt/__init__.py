"""One site on one broker: readings in from nodes, and zones and counts out to Home Assistant."""
