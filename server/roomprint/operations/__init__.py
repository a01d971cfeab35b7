"""What the server can do, one module per feature. Edges call these, and these call storage and science."""
