"""Radio maps: building one from surveys, locating with it, and learning monitors' gains."""
