"""BLEU and chrF: sacrebleu's values, the forms that references take, and stored baselines."""

import gzip
import json
import re
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest
import sacrebleu
from gates import guard, limit, measured
from harness import DATA, needs_data
from kinds import test_protocol as protocol
from scenes import Store

from pytest_modelgate import Gate, GateError
from pytest_modelgate.kinds.predictions import ngrams

WORDS = re.split(" ", "the a cat dog sat ran on in mat. field, 3.5 1,000 (it's) &amp; 猫 é 😀 x-y ")


def texts(random, rows, most=12):
    return [" ".join(random.choice(WORDS, random.integers(most))) for _ in range(rows)]


def simulated(rows=300, wrong=0.2, kept=12):
    """References of 12 words, and outputs that get a share of them wrong and keep the first few."""
    words = np.random.default_rng(0).integers(500, size=(rows, 12))
    said = np.where(np.random.default_rng(1).random(words.shape) < wrong, words + 500, words)
    return [
        [" ".join(f"secret{x}" for x in row) for row in side] for side in (words, said[:, :kept])
    ]


def values(y_true, y_pred, data=None, **arguments):
    gate = Gate()
    gate.predictions(data, y_true=y_true, y_pred=y_pred, **arguments)
    return [gate.estimate(name).value for name in ("bleu", "chrf")]


def oracle(outputs, streams, **options):
    scorers = sacrebleu.BLEU(**options), sacrebleu.CHRF()
    return pytest.approx([x.corpus_score(outputs, streams).score for x in scorers], abs=1e-9)


@pytest.mark.parametrize("tokenize", ["13a", "intl", "zh", "char", "none"])
@pytest.mark.parametrize("rows", [1, 3, 10, 200])
def test_values_equal_sacrebleus(tokenize, rows):
    for seed in range(4):
        random = np.random.default_rng([seed, rows])
        outputs = [x.strip() for x in texts(random, rows)]
        streams = [[f"on {x}".strip() for x in texts(random, rows)] for _ in range(1 + seed)]
        for stream in streams[1:]:
            stream[random.integers(rows)] = None
        found = values(list(zip(*streams, strict=True)), outputs, tokenize=tokenize)
        assert found == oracle(outputs, streams, tokenize=tokenize)


def test_tokens_are_sacrebleus_whatever_stands_beside_a_space():
    pieces = [*"  a7²é.,-'$_\n\t\xa0", "&amp;", "&", "lt;", "<skipped>"]
    ours, theirs = ngrams.tokenizer("13a"), sacrebleu.BLEU().tokenizer
    for row in np.random.default_rng(0).choice(pieces, (3000, 8)):
        assert ours("".join(row)).split() == theirs("".join(row)).split()


def test_many_segments_equal_sacrebleus():
    references, outputs = simulated(700, kept=10)
    assert values(references, outputs) == oracle(outputs, [references])


def test_references_are_a_row_for_each_segment():
    references = ["the cat sat on the mat", "a dog ran in a field"]
    outputs = [references[0], "zzz zzz zzz zzz"]
    for y_true in (references, [[x] for x in references]):
        assert values(y_true, outputs) == pytest.approx([53.88, 55.01], abs=0.005)
    with pytest.raises(GateError, match=r"list of references for each segment.*zip"):
        values([references], outputs)


def test_every_form_of_several_references_gives_the_same(tmp_path):
    random = np.random.default_rng(0)
    first, second, outputs = ([f"on {x}." for x in texts(random, 20)] for _ in range(3))
    second[3] = None
    table = pd.DataFrame({"a": first, "b": second, "out": outputs})
    table["both"] = [[a] if b is None else [a, b] for a, b in zip(first, second, strict=True)]
    table.to_csv(tmp_path / "t.csv")
    table.to_parquet(tmp_path / "t.parquet")
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    expected = oracle(outputs, [first, second])
    for y_true in (table[["a", "b"]], table.both, iter(table.both), table[["a", "b"]].to_numpy()):
        assert values(y_true, outputs) == expected
    for data in (table, tmp_path / "t.csv"):
        assert values(["a", "b"], "out", data) == expected
    for data in (table, tmp_path / "t.parquet", tmp_path / "t.jsonl"):
        assert values("both", "out", data) == expected


def test_normalize_applies_to_every_reference():
    references, outputs = [["No.", "The Cat, sat down here!"]], ["the cat sat down HERE"]
    assert values(references, outputs, normalize=True) == pytest.approx([100, 100])
    assert values(references, outputs)[0] < 50


def test_composed_and_decomposed_text_are_equal():
    text = "고양이 가 매트 위에 앉았다"
    assert values([text], [unicodedata.normalize("NFD", text)]) == pytest.approx([100, 100])


def test_empty_outputs_score_zero():
    assert values(["a b c d e"] * 2, ["", ""]) == [0, 0]


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
def test_truncated_outputs_fail_and_the_message_shows_it(metric):
    (references, old), (_, new) = simulated(), simulated(kept=6)
    new[:100] = old[:100]
    verdict = guard(measured(references, new, old=old, id=np.arange(300)), metric)
    segments, ratio = verdict.details[:2]
    assert verdict.status == "fail"
    assert int(segments.removeprefix("segments that lost most: ").split(",")[0]) >= 100
    assert ratio.startswith("length ratio, outputs to references: 1.0")
    assert " -> 0.6" in ratio
    assert "length ratio" in limit(measured(references, new), f"{metric} >= 90").details[0]


@pytest.mark.parametrize("goal", ["bleu >= 0.3", "chrf >= 30%"])
def test_a_limit_on_the_scale_of_one_is_refused(goal):
    with pytest.raises(GateError, match=r"from 0 to 100. Did you mean 30\?"):
        limit(measured(*simulated()), goal)


def test_a_users_own_bleu_keeps_its_meaning():
    gate = measured(*simulated())
    gate.metric("bleu", lambda true, found: 0.4, higher_is_better=True)
    assert limit(gate, "bleu >= 0.3").value == 0.4


@pytest.mark.parametrize(
    ("arguments", "metric", "message"),
    [
        ({"y_true": ["今天天气很好我们去公园"] * 2}, "bleu", "tokenize='zh'"),
        ({"tokenize": "flores200"}, "bleu", "is not a tokenizer"),
        ({"y_true": [["a", "b"], ["c"]]}, "wer", "only bleu and chrf"),
        ({"y_true": [["a", "b"], ["c"]]}, "accuracy", "multilabel=True"),
        ({"y_true": [["a", "b"], []]}, "bleu", "1 of 2 rows have no reference"),
        ({"y_true": [["a", "b"], ["c", 4]]}, "bleu", "not text"),
        ({"y_true": [1, 2], "y_pred": [1, 2]}, "chrf", "holds numbers"),
        ({"y_pred": ["a", None]}, "bleu", "1 of 2 rows have no value"),
        ({"y_true": ["", ""]}, "bleu", "references are all empty"),
    ],
)
def test_bad_input_is_named(arguments, metric, message):
    with pytest.raises(GateError, match=message):
        measured(**{"y_true": ["a", "b"], "y_pred": ["a", "c"]} | arguments).estimate(metric)


def test_only_bleu_needs_sacrebleu(monkeypatch):
    monkeypatch.setitem(sys.modules, "sacrebleu.metrics.bleu", None)
    gate = measured(["a b"], ["a b"])
    assert gate.estimate("chrf").value == 100
    with pytest.raises(GateError, match="pip install sacrebleu"):
        gate.estimate("bleu")


def model(wrong, metric="bleu", changed=False, **arguments):
    def body(gate):
        references, outputs = simulated(wrong=wrong)
        references[0] += " more" if changed else ""
        gate.optimize(metric)
        gate.predictions(y_true=references, y_pred=outputs, id=np.arange(300), **arguments)

    return body


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
def test_record_regress_and_promote(metric):
    store = Store(model(0.2, metric))
    assert b"secret" not in store.files.summary + store.files.rows
    stored = store.run(model(0.3, metric)).result.verdicts[0]
    live = guard(measured(*simulated(wrong=0.3), old=simulated()[1]), metric)
    assert stored.status == "fail"
    assert (stored.change, stored.change_low) == pytest.approx((live.change, live.change_low))
    store.update(model(0.1, metric))
    assert store.run(model(0.2, metric)).result.verdicts[0].status == "fail"


@pytest.mark.parametrize("change", [{"tokenize": "intl"}, {"normalize": True}, {"changed": True}])
def test_other_options_or_references_are_stale(change):
    store = Store(model(0.2))
    assert store.run(model(0.2, **change)).result.verdicts[0].status == "stale"
    assert store.run(model(0.2, tokenize="13a")).result.verdicts[0].code == "unchanged"


def test_the_value_of_runs_is_their_mean():
    gate, each = Gate(), []
    for run, wrong in enumerate((0.2, 0.22, 0.25)):
        references, outputs = simulated(wrong=wrong)
        gate.predictions(y_true=references, y_pred=outputs, run=run)
        each.append(values(references, outputs)[0])
    gate.baseline.predictions(y_true=references, y_pred=simulated(wrong=0.02)[1])
    verdict = guard(gate, "bleu")
    assert (verdict.status, verdict.value) == ("fail", pytest.approx(np.mean(each)))


def translations(gate, rows, **more):
    part = protocol.DATA.iloc[rows]
    true = [[f"do {x} now", "shut the door"][: 1 + row % 2] for row, x in part.said.items()]
    gate.predictions(part, y_true=true, y_pred="do " + part.heard, **protocol.LAYOUT, **more)


@protocol.every_invariant
def test_the_invariants_of_every_kind_hold(invariant):
    invariant(translations, "predictions", ["bleu >= baseline", "chrf >= baseline"])


def wmt(name):
    with gzip.open(DATA / "translation" / f"de-en.{name}.txt.gz", "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line in file]


@needs_data
@pytest.mark.parametrize("system", ["Lan-Bridge", "Online-A", "Online-Y", "LT22"])
def test_wmt22_gives_sacrebleus_values_and_p_values(system):
    expected = json.loads((DATA / "expected_tasks.json").read_text("utf-8"))["translation"]
    outputs, own = wmt(f"hyp.{system}"), expected["systems"][system]
    both = values(list(zip(wmt("ref.A"), wmt("ref.B"), strict=True)), outputs)
    assert both == pytest.approx([own["bleu-all"], own["chrf-all"]], abs=1e-9)
    gate = measured(wmt("ref.A"), outputs, old=wmt("hyp.Lan-Bridge"))
    for name, title in (("bleu", "BLEU"), ("chrf", "chrF2")):
        p = expected["approximate_randomization_p_values_against_Lan-Bridge"][title].get(system, 1)
        assert gate.estimate(name).value == pytest.approx(own[f"{name}-A"], abs=1e-9)
        assert gate.change(name).p_value == pytest.approx(p, abs=0.02)
