from roomprint.api.access import Admin, PlanReader, api_router
from roomprint.operations.site import rollouts
from roomprint.operations.site.rollouts import Rollout, RolloutStart

router = api_router("monitors")


@router.get("/rollout")
def get_rollout(caller: PlanReader) -> Rollout:
    """How far the latest upgrade of the monitors' agents has come."""
    with caller.read() as site:
        return rollouts.describe(site)


@router.post("/rollout", status_code=202)
def start_rollout(caller: Admin, request: RolloutStart) -> Rollout:
    """Upgrade out-of-date agents: one, then a few at a time, until one does not come back."""
    with caller.edit() as site:
        rollouts.start(site, request)
        return rollouts.describe(site)


@router.delete("/rollout", status_code=204)
def end_rollout(caller: Admin) -> None:
    """Stop the rollout, and forget it. A monitor that has begun its upgrade finishes it."""
    with caller.edit() as site:
        rollouts.end(site)
