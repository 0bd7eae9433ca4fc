"""Writes the simulated files of an old and an equally good new model, in the current folder.

The simulators are imported late, as each brings the libraries that it is compared with.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from speed_cases import simulated

MODELS = ("new", "old")
SAMPLES = 10
PROMPT = "A simulated prompt, as long as one with a few examples in it. " * 20


def _labelled(rows):
    """Text for ids and slices, and each model's rows in another order."""
    new, old = simulated.with_ids(rows)
    old = old.merge(new[["id", "region"]])
    for model, table in zip(MODELS, (new, old), strict=True):
        yield model, table.rename(columns={model: "pred", f"{model}_score": "score"})


def _pickled(truth, new, old):
    """What a job would have in memory."""
    for name, value in {"truth": truth, "new": new, "old": old}.items():
        Path(name).write_bytes(pickle.dumps(value))


def _rename_systems(ending=""):
    for system, model in zip(("value", "baseline"), MODELS, strict=True):
        Path(system + ending).rename(model + ending)


def _right(size):
    table = simulated.binary(size)
    return {model: (table[model] == table["y"]).tolist() for model in MODELS}.items()


def nothing(size):
    pass


def labels(rows):
    for model, table in _labelled(rows):
        table.to_parquet(f"{model}.parquet")


def csv(rows):
    for model, table in _labelled(rows):
        table.to_csv(f"{model}.csv", index=False)


def runs(rows):
    random = np.random.default_rng(0)
    for model, table in _labelled(rows):
        seeds = {f"pred{k}": table["pred"] ^ (random.random(rows) < 0.02) for k in range(5)}
        table.assign(**seeds).to_parquet(f"{model}.parquet")


def moved(rows):
    """A fifth of the rows has turned over."""
    for model, table in _labelled(rows * 6 // 5):
        table = table.sort_values("id")
        (table.tail(rows) if model == "new" else table.head(rows)).to_parquet(f"{model}.parquet")


def samples(size):
    example, sample = np.divmod(np.arange(size), SAMPLES)
    for model, right in _right(size):
        table = {"id": simulated.names("task_", example), "sample": sample, "ok": right}
        pd.DataFrame(table).to_parquet(f"{model}.parquet")


def lm_eval(size):
    time = "2025-01-01T00-00-00.0"
    for model, right in _right(size):
        Path(model).mkdir()
        results = {"results": {"quiz": {"acc,none": 0}}, "configs": {"quiz": {}}}
        Path(model, f"results_{time}.json").write_text(json.dumps(results))
        choices = {f"gen_args_{k}": {"arg_0": PROMPT[:400], "arg_1": " A"} for k in range(4)}
        common = {"arguments": choices, "resps": [[["-0.5", "False"]]] * 4, "metrics": ["acc"]}
        with Path(model, f"samples_quiz_{time}.jsonl").open("w") as file:
            for k, ok in enumerate(right):
                doc = {"question": f"Question {k}", "choices": list("ABCD"), "answer": k % 4}
                print(json.dumps({"doc_id": k, "doc": doc, **common, "acc": 1.0 * ok}), file=file)


def inspect(size):
    for model, right in _right(size):
        about = {"task": "quiz", "model": model, "dataset": {}, "config": {}}
        messages = [{"role": role, "content": PROMPT} for role in ("user", "assistant")]
        events = [{"event": "step", "name": f"step {k}"} for k in range(10)]
        common = {"epoch": 1, "messages": messages, "events": events}
        scores = ({"match": {"value": "IC"[ok]}} for ok in right)
        found = [{"id": k, **common, "scores": score} for k, score in enumerate(scores)]
        log = {"status": "success", "eval": about, "samples": found}
        Path(f"{model}.json").write_text(json.dumps(log))


def promptfoo(size):
    for model, right in _right(size):
        common = {"promptIdx": 0, "prompt": {"raw": PROMPT, "label": "quiz"}}
        common |= {"provider": {"id": model}, "response": {"output": PROMPT}}
        check = [{"type": "contains", "value": "A"}]
        tests = ({"vars": {"question": f"Question {k}"}, "assert": check} for k in range(size))
        found = [
            {**common, "testIdx": k, "testCase": test, "success": ok, "score": 1.0 * ok}
            for k, (test, ok) in enumerate(zip(tests, right, strict=True))
        ]
        Path(f"{model}.json").write_text(json.dumps({"results": {"results": found}}))


def losses(rows):
    table = simulated.numbers(rows)
    known = {"id": simulated.names("doc_", np.arange(rows)), "tokens": table["y"].round()}
    for model in MODELS:
        pd.DataFrame(known | {"loss": 2 * table[model].abs()}).to_parquet(f"{model}.parquet")


def rankings(results):
    from search_and_entities_speed import trec_files

    trec_files(results)
    _rename_systems()


def entities(tokens):
    from search_and_entities_speed import tag_lists

    _pickled(*tag_lists(tokens))


def translations(size):
    from text_and_labels_speed import segments

    truth, *found = segments(size)
    for model, pred in zip(MODELS, found, strict=True):
        pd.DataFrame({"id": range(size), "y": truth, "pred": pred}).to_parquet(f"{model}.parquet")


def label_matrices(rows):
    from text_and_labels_speed import matrices

    _pickled(*(matrix.astype(np.int8) for matrix in matrices(rows)))


def boxes(size):
    from vision_speed import coco_files

    coco_files(size)
    _rename_systems(".json")


def masks(images):
    from vision_speed import SIDE, label_maps

    _pickled(*label_maps(images * SIDE**2 // 100 + 1))


def forecasts(series):
    from forecasts_speed import with_scales

    _, table = with_scales(series)
    for system in ("value", "baseline"):
        table.rename(columns={system: "pred"}).to_parquet(f"{system}.parquet")
    _rename_systems(".parquet")
