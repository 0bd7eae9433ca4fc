"""What a user waits for: each feature through pytest, a `Gate` script and `modelgate compare`.

    pip install ".[bench]"
    python benchmarks/interfaces.py [CASE ...] [--list] [--keep FOLDER]

Each figure is the CPU time and peak memory of one fresh process, which starts, reads simulated
files, judges and writes an HTML report. pytest and the script judge against the baseline that
"record" stored, and the command reads both models' files. Growth is the cost of ten times the usual
size over that of the usual size, both less the small one's: 10 is linear. It needs Linux.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import textwrap
from contextlib import chdir, nullcontext
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from interface_cases.features import FEATURES

START_UP = "start-up"
COLUMNS = ("record", "pytest", "Gate", "compare")
LEAST_SECONDS, LEAST_MEGABYTES = 0.15, 20
"""Less than this is within the noise of starting a process."""

PRELUDE = """import os, pickle
import numpy as np, pandas as pd
from pytest_modelgate import Gate, read_eval_log

model = os.environ["MODEL"]

def load(name):
    with open(name, "rb") as file:
        return pickle.load(file)

def measure(gate):
    gate.optimize({metric!r}, by={by!r})
{body}
"""
TEST = """
import pytest

@pytest.mark.modelgate(rolling={rolling})
def test_gate(modelgate):
    measure(modelgate)
"""
SCRIPT = """
gate = Gate(baseline="__baselines__/test_gate.test_gate", rolling={rolling})
measure(gate)
result = gate.judge()
print(result)
result.save("report.html")
"""
PYTEST = ("-m", "pytest", "-q", "-p", "modelgate")
MODELGATE = ("-m", "pytest_modelgate.cli")
NOT_COMPARED = re.compile("STALE|NO BASELINE|Error|error")


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def run(*arguments, model="new"):
    """A process's cost and output. Its peak includes this one's: import nothing heavy here."""
    environment = os.environ | {"MODEL": model, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, *arguments], env=environment, text=True, **pipes) as job:
        output = job.stdout.read()
        usage = os.wait4(job.pid, 0)[2]
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6), output


def judged(*arguments, model="new"):
    """Noise may block an equally good model, but it must have been compared."""
    report = Path("report.html")
    report.unlink(missing_ok=True)
    cost, output = run(*arguments, model=model)
    if not report.exists() or (model == "new" and NOT_COMPARED.search(output)):
        sys.exit(f"python {' '.join(arguments)} compared nothing:\n{output}")
    return cost


def simulate(feature, size):
    from interface_cases import files

    getattr(files, feature.files)(size)


def costs(feature, size):
    simulator = multiprocessing.Process(target=simulate, args=(feature, size))
    simulator.start()
    simulator.join()
    given = vars(feature) | {"size": size, "body": textwrap.indent(feature.body, "    ")}
    Path("pytest.ini").write_text("[pytest]\n")
    Path("test_gate.py").write_text((feature.test or PRELUDE + TEST).format(**given))
    pytest = (*PYTEST, "--modelgate-report=report.html")
    found = {"record": judged(*pytest, "--modelgate-update", model="old")}
    if feature.body and not feature.option:
        Path("script.py").write_text((PRELUDE + SCRIPT).format(**given))
        found["Gate"] = judged("script.py")
    found["pytest"] = judged(*pytest, *feature.option.split())
    if feature.compare:
        new, old = (feature.file.format(model=model) for model in ("new", "old"))
        goal = ("--optimize", feature.metric, *(("--by", feature.by) if feature.by else ()))
        files = (new, "--baseline", old, "--report", "report.html")
        found["compare"] = judged(*MODELGATE, "compare", *files, *feature.compare.split(), *goal)
    return found


def growth(small, usual, large):
    """Where the usual size costs too little to measure, the growth has no figure."""
    factors = (
        f"{(z - x) / (y - x):.0f}x" if y - x >= least else "-"
        for x, y, z, least in zip(
            small, usual, large, (LEAST_SECONDS, LEAST_MEGABYTES), strict=True
        )
    )
    return ", ".join(factors)


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def time_feature(feature, keep):
    every = []
    for size in (feature.small, feature.usual, 10 * feature.usual):
        own = nullcontext(keep / f"{feature.name}-{size}") if keep else TemporaryDirectory()
        with own as folder:
            Path(folder).mkdir(parents=True, exist_ok=not keep)
            with chdir(folder):
                every.append(costs(feature, size))
        name = feature.name if len(every) == 1 else ""
        line(name, f"{size:,} {feature.counts}", *(every[-1].get(x, "") for x in COLUMNS))
    factors = {x: growth(*(found[x] for found in every)) for x in every[0]}
    line("", "growth", *(factors.get(x, "") for x in COLUMNS))


def time_start_up():
    line("start-up, best of 3", "")
    line("---", "---")
    for name, arguments in {
        "`import pandas`, for scale": ("-c", "import pandas"),
        "`from pytest_modelgate import Gate`": ("-c", "from pytest_modelgate import Gate"),
        "`modelgate --help`": (*MODELGATE, "--help"),
        "`modelgate compare --help`": (*MODELGATE, "compare", "--help"),
    }.items():
        line(name, min(run(*arguments)[0] for _ in range(3)))
    print()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", default=["*"], metavar="CASE")
    parser.add_argument("--list", action="store_true", help="name the cases")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the files, to profile")
    options = parser.parse_args()
    names = [START_UP, *(feature.name for feature in FEATURES)]
    for pattern in options.cases:
        if not any(fnmatch(name, pattern) for name in names):
            parser.error(f"no case matches {pattern!r}; --list names them")
    chosen = [name for name in names if any(fnmatch(name, x) for x in options.cases)]
    if options.list:
        print(*chosen, sep="\n")
        return
    if START_UP in chosen:
        time_start_up()
    if features := [feature for feature in FEATURES if feature.name in chosen]:
        line("feature", "size", *COLUMNS)
        line(*["---"] * (2 + len(COLUMNS)))
    for feature in features:
        time_feature(feature, options.keep)


if __name__ == "__main__":
    main()
