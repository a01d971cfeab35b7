"""`roomprint-agent survey`: the surveyor's side of a walk."""
