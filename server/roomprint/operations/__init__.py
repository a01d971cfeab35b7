"""What the server can do, in the order of a deployment. These modules call storage and science."""
