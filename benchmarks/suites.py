"""What the markers of a suite cost, and how a suite judges real samples.

    python benchmarks/suites.py speed [--cases 10000] [--repeats 3]
    python benchmarks/suites.py humaneval FOLDER [--halves 252]
FOLDER has humaneval_gpt-4.jsonl.gz and humaneval_gpt-3.5-turbo.jsonl.gz, from
jamesmurdza/humaneval-results: task_id, sample and passed, for 10 samples of 164 tasks.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

import pandas as pd

MARKERS = """
@pytest.mark.modelgate(suite=True, id="i")
@pytest.mark.optimize("pass_rate", by="topic")"""
TRIVIAL = """import pytest
{markers}
@pytest.mark.parametrize("i, topic", [(i, i % 5) for i in range({cases})])
def test_trivial(i, topic):
    assert i >= 0
"""
REPLAY = """
@pytest.mark.modelgate(suite=True, samples={samples})
@pytest.mark.optimize("pass_rate")
@pytest.mark.parametrize("task", PASSED)
def test_{number}(task, modelgate_sample):
    if not PASSED[task][{chosen}[modelgate_sample]]:
        raise AssertionError("wrong")
"""


def run(folder, *options, may_fail=False):
    """pytest's wall and CPU seconds. The latter include those of xdist's workers."""
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", *options]
    before, start = sum(os.times()[2:4]), time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode <= may_fail, done.stdout
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def speed(folder, cases, repeats):
    for name, markers in (("plain", ""), ("suite", MARKERS)):
        (folder / f"test_{name}.py").write_text(TRIVIAL.format(markers=markers, cases=cases))
    run(folder, "test_suite.py", "--modelgate-update")
    for label, options in (("serial", ()), ("-n 2", ("-n", "2"))):
        times = [
            (name, *run(folder, f"test_{name}.py", *options))
            for _ in range(repeats)
            for name in ("plain", "suite")
        ]
        best = pd.DataFrame(times, columns=["name", "wall", "CPU"]).groupby("name").min()
        for clock, (plain, suite) in best.items():
            print(f"- {label}, {clock}: {plain:.1f} s plain, {suite:.1f} s, {suite / plain:.2f}x")


def replayed(folder, old, new):
    """The verdicts of suites. Each side is a model's results, and for each suite its samples."""
    for (passed, choices), option in ((old, "--modelgate-accept=old"), (new, "-q")):
        tests = (
            REPLAY.format(number=number, samples=len(chosen), chosen=chosen)
            for number, chosen in enumerate(choices)
        )
        (folder / "test_replay.py").write_text(f"import pytest\nPASSED = {passed}{''.join(tests)}")
        run(folder, option, "--modelgate-report=report.json", may_fail=True)
    return [g["verdicts"][0] for g in json.loads((folder / "report.json").read_text())["gates"]]


def humaneval(folder, data, halves):
    models = {}
    for model in ("gpt-4", "gpt-3.5-turbo"):
        table = pd.read_json(data / f"humaneval_{model}.jsonl.gz", lines=True)
        models[model] = table.sort_values("sample").groupby("task_id").passed.agg(list).to_dict()
    every = [tuple(range(10))]
    (verdict,) = replayed(folder, *((passed, every) for passed in models.values()))
    print("- GPT-3.5 against GPT-4: {status}, {baseline:.4f} -> {value:.4f}".format(**verdict))
    firsts = random.Random(0).sample(list(combinations(range(10), 5)), halves)
    others = [tuple(sorted({*range(10)} - {*first})) for first in firsts]
    for model, passed in models.items():
        statuses = Counter()
        for at in range(0, halves, 12):
            sides = ((passed, choices[at : at + 12]) for choices in (firsts, others))
            statuses.update(verdict["status"] for verdict in replayed(folder, *sides))
        print(f"- {model}, 5 samples against its other 5: {dict(statuses)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "humaneval"])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--halves", type=int, default=252)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "pytest.ini").write_text("[pytest]\n")
        if given.what == "speed":
            speed(Path(name), given.cases, given.repeats)
        else:
            humaneval(Path(name), given.data, given.halves)


if __name__ == "__main__":
    main()
