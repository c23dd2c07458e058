"""Run the whole suite: on every core, and then each lesson that measures time, alone."""

import argparse
import os
import subprocess
import sys

from tools import lessons

# A worker holds both frameworks and a lesson's kernel, about 3 GB.
MOST_WORKERS = 4
# These test what only authors run, so Colab's versions cannot change their result.
FOR_AUTHORS = (
    "tests/tools",
    "tests/browser",
    "tests/lessons/test_contract.py",
    "tests/test_docs.py",
    "tests/test_packaging.py",
)
# Nor can they change a diagnosis in one language only, and the English ones are tested.
IN_CHINESE = "tests/exercises/test_exercises.py::test_each_wrong_answer_gets_the_same_diagnosis_in"


def timed_lessons() -> list[str]:
    timed = filter(lessons.is_timed, lessons.sources())
    return [f"notebooks/{source.stem}.ipynb" for source in timed]


def workers_and_threads() -> tuple[int, int]:
    cores = os.cpu_count() or 1
    workers = min(cores, MOST_WORKERS)
    return workers, cores // workers


def pytest(*arguments: str, threads: int | None = None) -> int:
    environment = dict(os.environ)
    if threads:
        environment["OMP_NUM_THREADS"] = str(threads)
    command = [sys.executable, "-m", "pytest", *arguments]
    return subprocess.call(command, cwd=lessons.ROOT, env=environment)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.testing", description=__doc__)
    parser.add_argument("--all", action="store_true", help="also run the exhaustive tests")
    parser.add_argument("--colab", action="store_true", help="leave out the authors' tools")
    options = parser.parse_args()

    workers, threads = workers_and_threads()
    timed = timed_lessons()
    left_out = [*timed, *FOR_AUTHORS] if options.colab else timed
    # A notebook's cells must stay together, in order, on one worker.
    together = [f"--numprocesses={workers}", "--dist=loadfile", "--no-loadscope-reorder"]
    together += [f"--ignore={path}" for path in left_out]
    if options.colab and not options.all:
        together.append(f"--deselect={IN_CHINESE}")
    if options.all:
        together.append("--all")
    first = pytest(*together, "--durations=15", threads=threads)
    second = pytest(*timed) if timed else 0
    sys.exit(first or second)


if __name__ == "__main__":
    main()
