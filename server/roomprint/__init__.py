"""The roomprint server. The public Python API is `roomprint.science` and `roomprint.tables`."""
