"""Map versions: their inputs, building and activating them, and the jobs that analyse them."""
