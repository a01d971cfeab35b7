from roomprint.api.access import API, Admin, PathName, ServerAdmin, api_router
from roomprint.operations.access import accounts, passwords
from roomprint.operations.access.accounts import AccountChange, AccountInfo, NewAccount
from roomprint.operations.schema import Output

router = api_router("accounts", API)


class Accounts(Output):
    """Accounts, in the order of their names."""

    accounts: list[AccountInfo]


@router.post("/sites/{site}/accounts", status_code=201)
def create_site_account(caller: Admin, request: NewAccount) -> AccountInfo:
    """Create an account for this site alone."""
    password_hash = passwords.hashed(request.password)
    with caller.edit() as site:
        caller.runtime.store.database.lock_schema(site.db)  # names are unique across sites
        return accounts.create(site.db, site.now, site.row, request, password_hash)


@router.get("/sites/{site}/accounts")
def list_site_accounts(caller: Admin) -> Accounts:
    """List the accounts that are for this site alone."""
    with caller.read() as site:
        return Accounts(accounts=accounts.listed(site.db, site.row.id))


@router.patch("/sites/{site}/accounts/{name}")
def change_site_account(caller: Admin, name: PathName, change: AccountChange) -> AccountInfo:
    """Change an account's password or rights. It is signed out everywhere."""
    password_hash = passwords.hashed(change.password) if change.password else None
    with caller.edit() as site:
        return accounts.change(site.db, accounts.named(site.db, site.row.id, name), change, password_hash)


@router.delete("/sites/{site}/accounts/{name}", status_code=204)
def delete_site_account(caller: Admin, name: PathName) -> None:
    """Delete an account and end its sessions. Its entries in the audit log stay."""
    with caller.edit() as site:
        site.db.delete(accounts.named(site.db, site.row.id, name))


@router.post("/accounts", status_code=201)
def create_server_account(caller: ServerAdmin, request: NewAccount) -> AccountInfo:
    """Create an account for every site."""
    password_hash = passwords.hashed(request.password)
    with caller.edit_credentials() as db:
        return accounts.create(db, caller.runtime.store.clock(), None, request, password_hash)


@router.get("/accounts")
def list_server_accounts(caller: ServerAdmin) -> Accounts:
    """List the accounts that are for every site."""
    with caller.runtime.store.database.reading() as db:
        return Accounts(accounts=accounts.listed(db, None))


@router.patch("/accounts/{name}")
def change_server_account(caller: ServerAdmin, name: PathName, change: AccountChange) -> AccountInfo:
    """Change an account's password or rights. It is signed out everywhere. The last admin stays one."""
    password_hash = passwords.hashed(change.password) if change.password else None
    with caller.edit_credentials() as db:
        return accounts.change(db, accounts.named(db, None, name), change, password_hash)


@router.delete("/accounts/{name}", status_code=204)
def delete_server_account(caller: ServerAdmin, name: PathName) -> None:
    """Delete an account and end its sessions, unless it is the last admin credential."""
    with caller.edit_credentials() as db:
        db.delete(accounts.named(db, None, name))
