"""Well Fed: set up an environment if there is none, then run a task in it.

For students
python run.py lab [--lang LANG]       open your workbooks in JupyterLab (en, zh-CN or zh-TW)
python run.py progress                which exercises you have passed
python run.py reset NN                the current version of a lesson, with your answers
python run.py fetch                   download the models, so that the course runs offline
python run.py watch SCRIPT [args]     run your training script, and name the faults in its data
python run.py setup                   only make .venv

For instructors
python run.py present NN              a lesson as live slides
python run.py handout OUT             the workbooks without their solutions
python run.py grade FOLDER            judge a class's notebooks

For authors
python run.py test [--all]            lint, types, unit tests and every lesson; or pytest options
python run.py build [NN ...]          execute lessons, and write the book and the workbooks
python run.py preview NN FOLDER       a lesson's text and pictures, without the solutions
python run.py translate [LANG ...]    update the catalogues, and write the translated editions
python run.py colab [--all]           the tests on Colab's Python and library versions
python run.py bench [NAME ...]        the benchmarks, each beside its peer
python run.py site [--execute]        the static site; --execute runs the translated workbooks
python run.py publish [URL]           stamp the public URL into badges and setup cells
"""

# Standard library only, and readable by old Pythons, so that they get a message and no traceback.
from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
SUPPORTED = ("3.11", "3.12", "3.13")
COLAB_PYTHON = "3.13"
COURSE_COMMANDS = (
    "start",
    "progress",
    "reset",
    "present",
    "handout",
    "grade",
    "fetch",
    "watch",
    "--version",
)
AUTHOR_TOOLS = {
    "build": "tools.lessons.build",
    "preview": "tools.lessons.preview",
    "translate": "tools.editions.translate",
    "site": "tools.site.build",
    "publish": "tools.colab.publish",
    "bench": "tools.benchmarks",
}

INSTALL_FAILED = """
The install did not finish; pip's own message is above. What it has installed is kept.
Mend the cause and run the same command again, and it carries on from there.

  A timeout or a connection error   Check the network. Behind a proxy, set HTTPS_PROXY. Where the
                                    package index is slow or blocked, set PIP_INDEX_URL to a mirror.
  "No space left on device"         Free some space: the libraries take about 12 GB on Linux.
  "No matching distribution"        If the network works, a library has no build for this machine
                                    (an Intel Mac, a 32-bit Python). Use the course in Colab.
"""


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def version_of(*python: str | Path) -> str | None:
    """Return "3.12" or the like, or None if the command does not run."""
    probe = [*map(str, python), "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
    try:
        return subprocess.check_output(probe, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def course_python() -> list[str]:
    version = f"{sys.version_info[0]}.{sys.version_info[1]}"
    if version not in SUPPORTED:
        sys.exit(
            f"Well Fed needs Python {SUPPORTED[0]} to {SUPPORTED[-1]}, and this is {version}.\n"
            f"Install Python {SUPPORTED[-1]} from python.org, and run this command with it:\n"
            f"  python{SUPPORTED[-1]} run.py lab    (on Windows: py -{SUPPORTED[-1]} run.py lab)"
        )
    return [sys.executable]


def colab_python() -> list[str]:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [[sys.executable], [f"python{COLAB_PYTHON}"], ["py", f"-{COLAB_PYTHON}"]]
    candidates += [[str(path)] for path in pyenv.glob(f"versions/{COLAB_PYTHON}.*/bin/python")]
    for candidate in candidates:
        if version_of(*candidate) == COLAB_PYTHON:
            return candidate
    sys.exit(
        f"Colab runs Python {COLAB_PYTHON}, and there is none on PATH or in pyenv.\n"
        f"Install it, so that `python{COLAB_PYTHON}` starts it, and run this command again."
    )


def create(environment: Path, base_python: list[str]) -> None:
    print(f"Creating {environment.name}. The first install takes a few minutes.", flush=True)
    if subprocess.call([*base_python, "-m", "venv", "--clear", str(environment)]):
        sys.exit(
            f"Could not create {environment}. Check that you can write to that folder.\n"
            "On Debian or Ubuntu, install the package python3-venv. Then run this command again."
        )
    (environment / ".created").touch()


def is_usable(environment: Path, versions: tuple[str, ...]) -> bool:
    return (environment / ".created").exists() and version_of(python_in(environment)) in versions


def forget_half_installed(environment: Path) -> None:
    """pip trusts any dist-info folder, but writes INSTALLER only once a package is whole."""
    for pattern in ("lib/*/site-packages/*.dist-info", "Lib/site-packages/*.dist-info"):
        for record in list(environment.glob(pattern)):
            if not (record / "INSTALLER").exists():
                shutil.rmtree(record)


def install(environment: Path, step: str, arguments: list[str], inputs: list[str]) -> None:
    """Run pip, unless this step has already finished for these very input files."""
    contents = [os.fsencode(ROOT), *((ROOT / name).read_bytes() for name in inputs)]
    digest = hashlib.sha256(b"\0".join(contents)).hexdigest()
    stamp = environment / f".installed-{step}"
    if stamp.exists() and stamp.read_text(encoding="ascii") == digest:
        return
    stamp.unlink(missing_ok=True)
    forget_half_installed(environment)
    pip = [str(python_in(environment)), "-m", "pip", "install", "--disable-pip-version-check"]
    if subprocess.call([*pip, *arguments], cwd=ROOT):
        sys.exit(INSTALL_FAILED)
    stamp.write_text(digest, encoding="ascii")


def install_lists(environment: Path, step: str, *lists: str) -> None:
    install(environment, step, [f"--requirement={name}" for name in lists], list(lists))


def course_environment(*, for_authors: bool = False) -> Path:
    environment = ROOT / ".venv"
    if not is_usable(environment, SUPPORTED):
        create(environment, course_python())
    install_lists(environment, "libraries", "requirements.txt")
    install(environment, "course", ["--no-deps", "--editable", "."], ["pyproject.toml"])
    if for_authors:
        install_lists(environment, "tools", "requirements.txt", "requirements-dev.txt")
    return environment


def colab_environment() -> Path:
    environment = ROOT / ".venv-colab"
    if not is_usable(environment, (COLAB_PYTHON,)):
        create(environment, colab_python())
    install_lists(environment, "colab", "tools/colab/versions.txt", "tools/colab/test-tools.txt")
    return environment


def run(environment: Path, module: str, *arguments: str, folder: Path | None = None) -> None:
    """Run a module as if the environment were activated, and stop here if it fails."""
    python = python_in(environment)
    path = os.pathsep.join([str(python.parent), os.environ.get("PATH", "")])
    command = [str(python), "-m", module, *arguments]
    with subprocess.Popen(command, cwd=folder or ROOT, env={**os.environ, "PATH": path}) as child:
        while child.returncode is None:
            try:
                child.wait()
            except KeyboardInterrupt:
                continue  # The child got the Ctrl+C too, and JupyterLab asks before it stops.
    if child.returncode:
        sys.exit(child.returncode)


def lab(arguments: list[str]) -> None:
    run(course_environment(), "wellfed.cli", "start", str(ROOT / "well-fed"), *arguments)


def course_command(name: str, arguments: list[str]) -> None:
    """A relative path among the arguments starts from the folder where it was typed."""
    run(course_environment(), "wellfed.cli", name, *arguments, folder=Path.cwd())


def is_whole_suite(arguments: list[str]) -> bool:
    return arguments in ([], ["--all"])


def test(arguments: list[str]) -> None:
    environment = course_environment(for_authors=True)
    if is_whole_suite(arguments):
        run(environment, "ruff", "check")
        run(environment, "ruff", "format", "--check")
        run(environment, "mypy")
        run(environment, "tools.testing", *arguments)
    else:
        run(environment, "pytest", *arguments)


def setup(arguments: list[str]) -> None:
    if arguments:
        sys.exit(f"`python run.py setup` takes no arguments, and got: {' '.join(arguments)}")
    course_environment()
    print("Ready. Open the course with: python run.py lab")


def colab(arguments: list[str]) -> None:
    environment = colab_environment()
    run(environment, "tools.colab.arrive")
    if is_whole_suite(arguments):
        run(environment, "tools.testing", "--colab", *arguments)
    else:
        run(environment, "pytest", *arguments)


def main(argv: list[str]) -> None:
    name, arguments = (argv[0], argv[1:]) if argv else ("--help", [])
    tasks = {"lab": lab, "test": test, "setup": setup, "colab": colab}
    if name in ("-h", "--help", "help"):
        print(__doc__)
    elif name in tasks:
        tasks[name](arguments)
    elif name in COURSE_COMMANDS:
        course_command(name, arguments)
    elif name in AUTHOR_TOOLS:
        run(course_environment(for_authors=True), AUTHOR_TOOLS[name], *arguments)
    else:
        sys.exit(f"There is no command {name!r}.\n\n{__doc__}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. Run the same command again, and it carries on from here.")
