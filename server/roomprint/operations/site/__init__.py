"""How a site is set up: its settings, floors, zones, monitors and enrolled devices."""
