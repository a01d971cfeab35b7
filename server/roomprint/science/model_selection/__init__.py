"""Held-out splits of a survey, in which no test row has a near copy among the training rows."""
