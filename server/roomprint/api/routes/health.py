from fastapi import APIRouter, Request
from sqlalchemy import select

from roomprint.api.errors import DOCUMENTED
from roomprint.operations.schema import Output
from roomprint_shared.errors import UnavailableError

router = APIRouter(tags=["health"], responses={503: DOCUMENTED[503]})


class Healthy(Output):
    """The server is up and its database answers."""

    status: str = "ok"


@router.get("/healthz")
def health(request: Request) -> Healthy:
    """Check that the server and its database answer. It needs no token, and gives no details."""
    try:
        with request.app.state.runtime.store.database.reading() as db:
            db.execute(select(1))
    except UnavailableError:
        raise UnavailableError("the database is not answering") from None
    return Healthy()
