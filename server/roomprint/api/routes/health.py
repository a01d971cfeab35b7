from fastapi import APIRouter, Request
from sqlalchemy import select

from roomprint.api.errors import DOCUMENTED
from roomprint.operations.schema import Output
from roomprint_shared.errors import UnavailableError

router = APIRouter(tags=["health"], responses={503: DOCUMENTED[503]})


class Healthy(Output):
    status: str = "ok"


@router.get("/healthz")
def health(request: Request) -> Healthy:
    """Needs no token, and so gives no details."""
    try:
        with request.app.state.runtime.store.database.reading() as db:
            db.execute(select(1))
    except UnavailableError:
        raise UnavailableError("the database is not answering") from None
    return Healthy()
