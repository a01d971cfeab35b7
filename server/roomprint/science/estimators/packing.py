"""A model as plain arrays and JSON, which any later version of any library can read."""

from dataclasses import asdict
from typing import Any

from numpy.typing import NDArray
from scipy import sparse

from roomprint.science.estimators import BASELINES, baseline
from roomprint.science.estimators.field import SignalField
from roomprint.science.estimators.models import KnnModel, LogLinearModel, Model
from roomprint.science.spatial.cells import Cells

Arrays = dict[str, NDArray[Any]]


def packed(model: Model) -> tuple[dict[str, Any], Arrays]:
    """The settings that go in the JSON header, and the arrays by name."""
    arrays: Arrays = asdict(model.cells)
    if isinstance(model, KnnModel):
        voters: Arrays = {"rssi": model.classifier.rssi_, "cell": model.classifier.labels_}
        return model.classifier.settings(), arrays | voters
    field = model.field
    return {"sensitivity_dbm": field.sensitivity_dbm}, arrays | {
        "level": field.level,
        "audibility": field.audibility,
        "exemplars": field.exemplars,
        "shares": field.exemplar_shares.data,
        "share_columns": field.exemplar_shares.indices,
        "share_starts": field.exemplar_shares.indptr,
        "prior": field.prior,
    }


def unpacked(estimator: str, settings: dict[str, Any], arrays: Arrays) -> Model:
    """The model that `packed` took apart."""
    cells = Cells(arrays["floor"], arrays["zone"], arrays["xy"], arrays["virtual"])
    if estimator in BASELINES:
        return KnnModel(cells, baseline(estimator, **settings).fit_levels(arrays["rssi"], arrays["cell"]))
    level, exemplars = arrays["level"], arrays["exemplars"]
    shares = sparse.csr_array(
        (arrays["shares"], arrays["share_columns"], arrays["share_starts"]), (len(level), len(exemplars))
    )
    field = SignalField(
        cells, level, arrays["audibility"], exemplars, shares, arrays["prior"], settings["sensitivity_dbm"]
    )
    return LogLinearModel(field)
