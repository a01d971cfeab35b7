"""The monitor's side of roomprint: hear frames, beacon for surveys, and report to a server."""
