"""Who may do what, and who did: tokens, accounts, sessions, the audit log and monitors' installers."""
