"""Collecting surveys: uploaded tables, walks and self-surveys."""
