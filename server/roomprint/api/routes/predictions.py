from roomprint.api.access import PlanReader, api_router
from roomprint.operations.maps import predictions
from roomprint.operations.maps.predictions import PredictionInfo, PredictionRequest

router = api_router("planning")


@router.post("/prediction")
def predict_accuracy(caller: PlanReader, request: PredictionRequest | None = None) -> PredictionInfo:
    """Predict each drawn zone's accuracy without a survey, and suggest places for more monitors.

    It changes nothing. The figures come from a path-loss model, and are not measurements.
    """
    with caller.read() as site:
        work = predictions.plan(site, request or PredictionRequest())
    return PredictionInfo.model_validate(caller.runtime.jobs.run_now(work).result)
