"""Planning before buying: predicted accuracy from drawn zones alone, and where to put more monitors.

Everything here is a prediction from a path-loss model. Nothing is measured.

>>> from roomprint.science.simulation import Building
>>> prediction = predict_accuracy(Building().layout, add=2)
>>> [point.monitors for point in prediction.curve]
[12, 13, 14]
"""

from roomprint.science.planning.predicting import Prediction, predict_accuracy

__all__ = ["Prediction", "predict_accuracy"]
