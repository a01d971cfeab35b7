"""From a monitor's batch to stored readings that have a time and no address."""
