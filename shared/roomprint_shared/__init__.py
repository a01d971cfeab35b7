"""What agents and the server must agree on: messages, address forms and errors."""
