"""`roomprint demo`: the real server, set up and fed through its REST API by a simulated building."""
