"""A simulated two-floor building, for the demo and for tests. Nothing here is a measurement.

>>> building = Building()
>>> survey = building.survey(seed=1)
>>> readings, truth = building.walk(devices=3, seconds=60, seed=2)
>>> truth.zone.shape
(60, 3)
"""

from roomprint.science.simulation.building import Building, Truth
from roomprint.science.simulation.crowd import Crowd
from roomprint.science.simulation.plan import FLOORS, Place

__all__ = ["FLOORS", "Building", "Crowd", "Place", "Truth"]
