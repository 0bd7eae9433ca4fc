"""Runs benchmarks, and writes what they print to results/, under the command that made it.

    python benchmarks/record.py [NAME ...] [--data FOLDER]

A NAME is a page of results/, or a pattern such as 'speed/*'. README.md says what FOLDER holds.
"""

import argparse
import ast
import os
import platform
import shlex
import subprocess
import sys
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).parent
PAGES = {
    "speed/predictions": ["speed.py --cpu --rows 1k 1M 10M"],
    "speed/tasks": [
        "search_and_entities_speed.py --cpu",
        "text_and_labels_speed.py --cpu",
        "vision_speed.py --cpu",
        "forecasts_speed.py --cpu",
        "operating_points.py speed",
    ],
    "speed/others": [
        "triggers.py speed",
        "shift.py speed --cpu",
        "latency.py overhead",
        "suites.py speed",
    ],
    "speed/interfaces": ["interfaces.py"],
    "speed/memory": ["scale.py"],
    "calibration/gates": ["calibration.py --gates --runs 1260 --data FOLDER"],
    "calibration/metrics": ["calibration.py"],
    "calibration/llm": [
        "samples_calibration.py",
        "suites.py humaneval FOLDER/llm/samples --halves 24",
    ],
    "calibration/search-and-entities": ["search_and_entities_calibration.py --runs 600"],
    "calibration/text-and-labels": ["text_and_labels_calibration.py --runs 300"],
    "calibration/vision": [
        "vision_calibration.py --runs 250",
        "vision_calibration.py --kaist FOLDER/detection/kaist --runs 200",
    ],
    "calibration/forecasts": ["forecasts_calibration.py"],
    "calibration/operating-points": ["operating_points.py calibration"],
    "calibration/triggers": ["triggers.py bursts calibration"],
    "calibration/latency": ["latency.py load calibration"],
    "calibration/data-sets": ["shift.py sizes --runs 500", "shift.py halves faults noise power"],
}
ONE_THREAD = {"RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def section(command, data, described):
    script, *options = (word.replace("FOLDER", str(data)) for word in shlex.split(command))
    run = [sys.executable, HERE / script, *options]
    done = subprocess.run(run, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}\n{command} ended with {done.returncode}.")
    about = [] if script in described else method(script)
    described.add(script)
    return "\n\n".join([f"## `python benchmarks/{command}`", *about, done.stdout.strip()]) + "\n"


def method(script):
    """The paragraphs of its docstring, but for its usage."""
    docstring = ast.get_docstring(ast.parse((HERE / script).read_text("utf-8")))
    return [part for part in docstring.split("\n\n") if "python benchmarks/" not in part]


def machine():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pandas", "scipy"))
    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"On {os.cpu_count()} {platform.machine()} cores, {system}, {libraries}.\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME")
    parser.add_argument("--data", type=Path, help="the folder of published models' outputs")
    options = parser.parse_args()
    chosen = [page for page in PAGES if any(fnmatch(page, name) for name in options.names)]
    if not chosen:
        parser.error(f"the pages are {', '.join(PAGES)}")
    for page in chosen:
        if options.data is None and any("FOLDER" in command for command in PAGES[page]):
            print(f"{page} is left as it is: it needs --data.")
            continue
        title = page.replace("/", ": ").replace("-", " ").capitalize()
        described = set()
        sections = [section(command, options.data, described) for command in PAGES[page]]
        path = HERE / "results" / f"{page}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join([f"# {title}\n", machine(), *sections]), "utf-8")
        print(f"Wrote {page}.", flush=True)


if __name__ == "__main__":
    main()
