"""The Python interpreter component. Importing this package makes the snapshot that every call starts from."""

from . import snapshot
from .handler import Handler

__all__ = ["Handler"]

snapshot.prepare()
