"""The time and peak memory of a gate on a large Parquet folder, against a stored baseline.

    python benchmarks/scale.py [--rows 50000000] [--only TEXT]

The data is simulated: text ids, two classes, float32 scores and 50 named slices, in 50 files. Each
row of the table is a fresh process, which records the baseline or judges by it. It needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

FILES = 50
GATES = {
    "F1 by slice": ("recall >= 0.5", ""),
    "F1 by slice and AUC": ("roc_auc >= baseline", ', y_score=MODEL + "_score"'),
}
TEST = """
import os, pytest
MODEL = os.environ["MODEL"]

@pytest.mark.optimize("f1", by="region")
@pytest.mark.satisfice("{goal}")
def test_model(modelgate):
    modelgate.predictions("../dev", y_true="label", y_pred=MODEL, id="id"{scores})
"""


def write(folder, rows):
    import numpy as np
    import pandas as pd

    random, size = np.random.default_rng(0), rows // FILES
    regions = np.array([f"region {number}" for number in range(50)], dtype=object)
    folder.mkdir()
    for number in range(FILES):
        label = (random.random(size) < 0.3).astype(int)
        ids = [f"payment-{x:012d}" for x in range(number * size, (number + 1) * size)]
        table = pd.DataFrame({"id": ids, "label": label, "region": random.choice(regions, size)})
        for model in ("old", "new"):
            score = (label + random.normal(0, 0.4, size)).astype(np.float32)
            table[model], table[f"{model}_score"] = (score > 0.5).astype(int), score
        table.to_parquet(folder / f"{number}.parquet")


def run_pytest(folder, model, *options):
    """Its CPU seconds and peak memory in GB."""
    command = [sys.executable, "-m", "pytest", "-q", *options]
    environment = {**os.environ, "MODEL": model}
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The gate did not pass.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--only", default="", help="the gates whose name has this text")
    options = parser.parse_args()
    print(f"| {options.rows:,} rows | step | CPU time | peak memory |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        with ProcessPoolExecutor(1) as apart:  # a child inherits its parent's peak
            apart.submit(write, Path(name) / "dev", options.rows).result()
        for gate in (gate for gate in GATES if options.only in gate):
            (folder := Path(name) / gate).mkdir()
            goal, scores = GATES[gate]
            (folder / "test_model.py").write_text(TEST.format(goal=goal, scores=scores))
            for step, *run in (("record", "old", "--modelgate-update"), ("judge", "new")):
                seconds, peak = run_pytest(folder, *run)
                print(f"| {gate} | {step} | {seconds:.0f} s | {peak:.1f} GB |", flush=True)


if __name__ == "__main__":
    main()
