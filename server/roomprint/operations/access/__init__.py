"""Who may do what: tokens, and how a new monitor gets its own."""
