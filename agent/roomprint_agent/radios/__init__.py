"""Real adapters, behind the small interface in `base`. Each backend is imported only when it is chosen."""
