"""Errors meant for people. Each message names the cause and, where there is one, the fix."""


class RoomprintError(Exception):
    """The root of every error that is shown as a sentence and not as a traceback."""


class BadInputError(RoomprintError, ValueError):
    """The input cannot be used as it is; sending it again will not help."""


class TooLargeError(BadInputError):
    """The input is past a stated limit."""


class NotFoundError(RoomprintError):
    """The thing named does not exist."""


class ConflictError(RoomprintError):
    """The request is sound, but the present state does not allow it."""


class PreconditionFailedError(ConflictError):
    """`If-Match` or `If-None-Match` does not hold: someone else got there first. Nothing was changed."""


class UnauthorizedError(RoomprintError):
    """The token is missing, unknown, expired or revoked."""


class ForbiddenError(RoomprintError):
    """The token is valid, but not for this."""


class OverloadedError(RoomprintError):
    """The server is past its capacity; the same request will work later."""


class UnavailableError(RoomprintError):
    """Something that the work depends on is down; the same request may work later."""


# How each travels over HTTP.
STATUS_OF_ERROR: dict[type[RoomprintError], int] = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    PreconditionFailedError: 412,
    TooLargeError: 413,
    BadInputError: 422,
    OverloadedError: 429,
    UnavailableError: 503,
}
