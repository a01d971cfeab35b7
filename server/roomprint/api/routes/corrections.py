from roomprint.api.access import Corrector, PathId, PathName, Reader, Surveyor, api_router
from roomprint.operations.hubs import tracked
from roomprint.operations.schema import Output
from roomprint.operations.surveying import corrections
from roomprint.operations.surveying.corrections import CorrectionInfo, CorrectionRequest
from roomprint.storage.models import Correction
from roomprint_shared.errors import ForbiddenError

router = api_router("surveying")


class Corrections(Output):
    """Corrections, the oldest first."""

    corrections: list[CorrectionInfo]


@router.post("/devices/{name}/corrections", status_code=201)
def correct(caller: Corrector, name: PathName, request: CorrectionRequest) -> CorrectionInfo:
    """Say which zone a device is in, or was in. It learns from the kept readings, and waits for no build.

    Only an admin can state a span, because the answer shows whether the device was heard then. A hub can
    correct only its own devices.
    """
    if request.since is not None:
        caller.grant.require(caller.site)
    config = caller.config()
    with caller.read() as site:
        if caller.grant.hub:
            tracked.own(site, caller.grant.hub, name)
        learned = corrections.learn(site, caller.runtime.journal, config, name, request)
    with caller.edit() as site:
        row = corrections.add(site, learned, caller.grant.owner)
        caller.audit.details["correction"] = row.id
        return corrections.describe(site, row)


@router.get("/corrections")
def list_corrections(caller: Reader) -> Corrections:
    """Every correction, with how far it reaches."""
    with caller.read() as site:
        return Corrections(corrections=corrections.listed(site))


@router.get("/devices/{name}/corrections")
def list_device_corrections(caller: Reader, name: PathName) -> Corrections:
    """One device's corrections."""
    with caller.read() as site:
        return Corrections(corrections=corrections.listed(site, name))


@router.delete("/corrections/{number}", status_code=204)
def undo_correction(caller: Surveyor, number: PathId) -> None:
    """Undo a correction, as if it had never been made. Its events stay. Surveyors undo only their own."""
    with caller.edit() as site:
        row = site.numbered(Correction, number)
        if caller.grant.role != "admin" and row.owner != caller.grant.owner:
            raise ForbiddenError(f"correction {number} is somebody else's; only they or an admin can undo it")
        caller.audit.device_id = row.device_id
        corrections.undo(site, row)
