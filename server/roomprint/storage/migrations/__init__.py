"""Alembic migrations, run at a start that finds the database behind."""
