"""A model as plain arrays and JSON, which any later version of any library can read."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from roomprint.science.estimators import BASELINES
from roomprint.science.estimators.field import DetectionCurve, SignalField
from roomprint.science.estimators.models import KnnModel, LogLinearModel, Model
from roomprint.science.spatial.cells import Cells
from roomprint.science.spatial.kriging import Kernel

Arrays = dict[str, NDArray[Any]]


def packed(model: Model) -> tuple[dict[str, Any], Arrays]:
    """The settings that go in the JSON header, and the arrays by name."""
    arrays: Arrays = asdict(model.cells)
    if isinstance(model, KnnModel):
        voters = {"rssi": model.classifier.rssi_, "cell": model.classifier.labels_}
        return model.classifier.get_params(), arrays | voters
    field = model.field
    settings = {
        "detection": asdict(field.detection),
        "kernel": asdict(field.kernel),
        "weights": model.weights,
        "rare_misfit_db": model.rare_misfit_db,
    }
    return settings, arrays | {
        "level": field.level.astype(np.float16),
        "exemplars": field.exemplars.astype(np.float16),
        "shares": field.exemplar_shares.data,
        "share_columns": field.exemplar_shares.indices,
        "share_starts": field.exemplar_shares.indptr,
        "prior": field.prior,
    }


def unpacked(estimator: str, settings: dict[str, Any], arrays: Arrays) -> Model:
    """The model that `packed` took apart."""
    cells = Cells(arrays["floor"], arrays["zone"], arrays["xy"], arrays["virtual"])
    if estimator in BASELINES:
        return KnnModel(cells, BASELINES[estimator](**settings).fit(arrays["rssi"], arrays["cell"]))
    level, exemplars = arrays["level"].astype(np.float32), arrays["exemplars"].astype(np.float32)
    shares = sparse.csr_array(
        (arrays["shares"], arrays["share_columns"], arrays["share_starts"]), (len(level), len(exemplars))
    )
    detection, kernel = DetectionCurve(**settings["detection"]), Kernel(**settings["kernel"])
    field = SignalField(cells, level, exemplars, shares, arrays["prior"], detection, kernel)
    return LogLinearModel(field, tuple(settings["weights"]), settings["rare_misfit_db"])
