"""From a batch at the door to estimates, counts and events."""
