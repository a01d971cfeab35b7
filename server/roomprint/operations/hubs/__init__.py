"""Hubs: programs, such as Home Assistant, that speak for several monitors and show their own devices."""
