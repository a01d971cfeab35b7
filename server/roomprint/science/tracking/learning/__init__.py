"""Learning from use: what enrolled devices' unlabelled readings add to a map."""
