"""What the service layer raises. Each message is one line that a user can act on."""

from facelatch.errors import FacelatchError


class HubError(FacelatchError):
    """The request cannot be met as it stands."""


class Invalid(HubError):
    """A value is refused. `field` lets a form show the message beside it."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFound(HubError):
    pass


class Forbidden(HubError):
    """The actor's role is too low."""
