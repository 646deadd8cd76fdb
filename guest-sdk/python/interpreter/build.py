"""Builds the Python interpreter component, or with --script a component with that script baked in."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

VERSION = "0.25.1"
HERE = Path(__file__).resolve().parent
IMPORT = re.compile(r"\bfrom[ \t]+(\w+)[\w.]*[ \t]+import\b|\bimport[ \t]+([\w., \t]+)")
# componentize-py would read a `componentize-py.toml` as orders, and link native libraries.
NOT_COPIED = shutil.ignore_patterns(".*", "__pycache__", "*.pyc", "*.so", "componentize-py.toml")


def run(command, failure, **options):
    done = subprocess.run(
        [str(part) for part in command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False, **options
    )
    if done.returncode != 0:
        output = done.stdout.decode(errors="replace")
        # A script's own error is marked, so that it can be shown without the toolchain's around it.
        own = re.search(r"<script-error>\n(.*?)</script-error>", output, re.DOTALL)
        sys.exit(own[1].rstrip() if own else f"{failure}\n{output.rstrip()}")


def toolchain(tools):
    """The command for componentize-py, which is installed under `tools` on first use."""
    home = tools / f"componentize-py-{VERSION}"
    python = Path("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (home / python).exists():
        tools.mkdir(parents=True, exist_ok=True)
        # Made aside and then renamed, so that an interrupted or concurrent install is never taken for a whole one.
        with tempfile.TemporaryDirectory(dir=tools) as aside:
            fresh = Path(aside, "venv")
            run(
                [sys.executable, "-m", "venv", fresh],
                "Python's `venv` module is missing or broken. Install it (on Debian and Ubuntu: python3-venv).",
            )
            run(
                [fresh / python, "-m", "pip", "install", "--only-binary=:all:", f"componentize-py=={VERSION}"],
                f"pip could not install componentize-py {VERSION}.",
            )
            if not (home / python).exists():
                shutil.rmtree(home, ignore_errors=True)
            try:
                fresh.rename(home)
            except OSError:
                if not (home / python).exists():
                    raise
    return [home / python, "-I", "-c", "import sys, componentize_py; sys.exit(componentize_py.script())"]


def imported_names(path):
    """The top-level names that a file or a package may import. Read as text: this Python may be older than its own."""
    for file in path.rglob("*.py") if path.is_dir() else [path]:
        for package, modules in IMPORT.findall(file.read_text(encoding="utf-8", errors="replace")):
            yield from [package] if package else re.findall(r"(?:^|,)\s*(\w+)", modules)


def stage_script(script, baked):
    """Copies a script and what it imports, so that its set-up can reach nothing else of its folder."""
    modules = baked / "modules"
    modules.mkdir(parents=True)
    (baked / "script").mkdir()
    shutil.copyfile(script, baked / "script" / script.name)
    seen, names = {"stepwell"}, list(imported_names(script))
    while names:
        name = names.pop()
        if name in seen:
            continue
        seen.add(name)
        for found in (script.parent / folder / entry for folder in (".", "packages") for entry in (name, f"{name}.py")):
            if found.is_file() and found.suffix == ".py":
                shutil.copyfile(found, modules / found.name)
            elif found.is_dir() and any(found.rglob("*.py")):
                shutil.copytree(found, modules / found.name, ignore=NOT_COPIED)
            else:
                continue
            names.extend(imported_names(modules / found.name))
            break


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wit", type=Path, required=True, help="the folder of step.wit")
    parser.add_argument("--out", type=Path, required=True, help="the component to write")
    parser.add_argument("--tools", type=Path, required=True, help="where the toolchain is kept")
    parser.add_argument("--script", type=Path, help="a script to bake in")
    arguments = parser.parse_args()
    if arguments.script and not arguments.script.is_file():
        sys.exit(f"there is no script {arguments.script}")
    command = toolchain(arguments.tools.resolve())

    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder, "stage")
        shutil.copytree(HERE / "stepwell_interpreter", stage / "stepwell_interpreter", ignore=NOT_COPIED)
        shutil.copytree(HERE.parent / "stepwell", stage / "stepwell", ignore=NOT_COPIED)
        if arguments.script:
            stage_script(arguments.script, stage / "baked")
        # The toolchain opens the environment's packages to the guest, so it is shown an empty environment.
        empty = Path(folder, "empty")
        (empty / "lib" / "site-packages").mkdir(parents=True)
        command += ["-d", arguments.wit.resolve(), "-w", "steps", "componentize", "stepwell_interpreter"]
        command += ["-p", stage, "-o", arguments.out.resolve()]
        environment = {**os.environ, "VIRTUAL_ENV": str(empty), "RUST_BACKTRACE": "0"}
        run(command, "componentize-py could not build the component.", cwd=folder, env=environment)


if __name__ == "__main__":
    main()
