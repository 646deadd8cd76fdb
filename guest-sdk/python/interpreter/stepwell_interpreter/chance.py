"""Seeds `random` in the calls that use it, and only in those: a seed costs time and a place in the call's record."""

import os
import random
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# The toolchain's runtime calls `random.seed` at the start of every call. It finds this one.
DECOY = ModuleType("random")
DECOY.seed = lambda: None

imported = False
"""Whether a baked script has `random` already."""


class Importer:
    def find_spec(self, name, path=None, target=None):
        return ModuleSpec(name, self) if name == "random" else None

    def create_module(self, spec):
        return random

    def exec_module(self, module):
        global imported
        imported = True
        random.seed(os.urandom(32))


def hide():
    del sys.modules["random"]
    sys.meta_path.insert(0, Importer())


def before_snapshot():
    sys.modules["random"] = DECOY


def begin_call():
    del sys.modules["random"]
    if imported:
        sys.modules["random"] = random
        random.seed(os.urandom(32))
