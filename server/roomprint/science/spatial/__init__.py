"""Models of how levels vary over the floor."""
