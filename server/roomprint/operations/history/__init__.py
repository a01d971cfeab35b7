"""What happened: events, counts over time, webhooks, and their expiry."""
