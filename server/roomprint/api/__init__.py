"""The REST API: routes that check, call one operation, and answer."""
