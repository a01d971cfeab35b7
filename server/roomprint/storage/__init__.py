"""Where things are kept: the database, the journal of readings, and the pseudonym key."""
