"""Long work: a queue in the database, and a runner that does each job in a child process."""
