"""The `roomprint-agent` command."""
