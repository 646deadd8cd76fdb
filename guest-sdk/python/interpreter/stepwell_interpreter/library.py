"""Modules kept in the snapshot as bytecode, since their files are gone once it is taken."""

import marshal
import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import decode_source

# These need a screen, a terminal, processes or native code that is not there.
LEFT_OUT = {
    "__phello__", "antigravity", "ctypes", "curses", "ensurepip", "idlelib", "pydoc_data", "test",
    "tkinter", "turtle", "turtledemo", "venv", "__pycache__", "__main__", "site-packages",
}  # fmt: skip


class Library:
    """A finder and loader. A module costs a call nothing until it is imported."""

    def __init__(self):
        self.modules = {}

    def add(self, name, file, source, is_package):
        try:
            code = marshal.dumps(compile(source, file, "exec", dont_inherit=True))
        except SyntaxError:
            code = source  # It fails again if it is ever imported, and is reported then.
        self.modules[name] = (file, is_package, code)

    def find_spec(self, name, path=None, target=None):
        if name not in self.modules:
            return None
        file, is_package, _ = self.modules[name]
        spec = ModuleSpec(name, self, origin=file, is_package=is_package)
        spec.has_location = True
        return spec

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        file, _, code = self.modules[module.__spec__.name]
        code = marshal.loads(code) if isinstance(code, bytes) else compile(code, file, "exec", dont_inherit=True)
        exec(code, module.__dict__)  # noqa: S102


def walk(folder, package="", left_out=()):
    """The name, file and source of each module under a folder, and whether it is a package."""
    for entry in sorted(os.listdir(folder)):
        path, name = f"{folder}/{entry}", entry.removesuffix(".py")
        if name in left_out or name == "__init__":
            continue
        if os.path.isdir(path):
            if name.isidentifier():
                start = f"{path}/__init__.py"
                yield package + name, start, read(start) if os.path.exists(start) else "", True
                yield from walk(path, f"{package}{name}.", left_out)
        elif entry.endswith(".py"):
            yield package + name, path, read(path), False


def read(path):
    with open(path, "rb") as file:
        return decode_source(file.read())


def keep_standard_library():
    library = Library()
    for name, file, source, is_package in walk("/python", left_out=LEFT_OUT):
        if name not in sys.modules:
            library.add(name, file, source, is_package)
    # After the built-in and frozen modules, and before `sys.path`.
    sys.meta_path.insert(-1, library)
