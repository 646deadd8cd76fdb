"""How a step fails."""

from typing import Any


class Failure(Exception):
    """A failure with a kind, which retry policies and error handlers match on.

    The context raises it too, when the host refuses something. Any other exception has the kind `error`::

        raise Failure("not-found", f"there is no ticket {id}", retryable=False, details={"id": id})
    """

    def __init__(self, kind: str, message: str, *, retryable: bool = True, details: Any = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.retryable = retryable
        self.details = details


class Misfit(ValueError):
    """A value does not have the type that was declared for it, or has no JSON form."""
