from roomprint.api.access import API, Admin, PathId, ServerAdmin, api_router
from roomprint.operations.access import tokens
from roomprint.operations.access.tokens import NewToken, TokenInfo, TokenRequest
from roomprint.operations.schema import Output

router = api_router("tokens", API)


class Tokens(Output):
    """Tokens, without their secrets."""

    tokens: list[TokenInfo]


@router.post("/sites/{site}/tokens", status_code=201)
def issue_site_token(caller: Admin, request: TokenRequest) -> NewToken:
    """A token for this site alone."""
    with caller.edit() as site:
        return tokens.issue_for_site(site, request)


@router.get("/sites/{site}/tokens")
def list_site_tokens(caller: Admin) -> Tokens:
    """List this site's tokens and join codes."""
    with caller.read() as site:
        return Tokens(tokens=tokens.listed(site.db, site.row.id))


@router.delete("/sites/{site}/tokens/{number}", status_code=204)
def revoke_site_token(caller: Admin, number: PathId) -> None:
    """Revoke one of this site's tokens, with immediate effect."""
    with caller.edit() as site:
        tokens.revoke(site.db, site.now, site.row.id, number)


@router.post("/tokens", status_code=201)
def issue_server_token(caller: ServerAdmin, request: TokenRequest) -> NewToken:
    """A token for every site."""
    with caller.edit_server() as db:
        return tokens.issue(db, caller.runtime.store.clock(), request)


@router.get("/tokens")
def list_server_tokens(caller: ServerAdmin) -> Tokens:
    """List the tokens that are for every site."""
    with caller.runtime.store.database.reading() as db:
        return Tokens(tokens=tokens.listed(db, None))


@router.delete("/tokens/{number}", status_code=204)
def revoke_server_token(caller: ServerAdmin, number: PathId) -> None:
    """Revoke a token that is for every site, unless it is the last admin credential."""
    with caller.edit_credentials() as db:
        tokens.revoke(db, caller.runtime.store.clock(), None, number)
