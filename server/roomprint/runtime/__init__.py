"""What wires a server process together, on one machine or in a cluster."""
