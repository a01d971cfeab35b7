"""Alert rules, the conditions that they look for, and the alerts that they open."""
