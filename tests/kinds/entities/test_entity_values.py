"""Entity metrics against seqeval and WNUT 2017, in every form that sentences come in."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from harness import DATA, needs_data
from seqeval import scheme as schemes
from seqeval.metrics import classification_report

from pytest_modelgate import Gate, GateError

THEIRS = {"precision": "precision", "recall": "recall", "f1": "f1-score"}
TRUE = [["B-PER", "I-PER", "O", "B-LOC"], ["O", "O", "O", "O"], ["B-LOC", "B-LOC", "O", "O"]]
FOUND = [["B-PER", "I-PER", "O", "B-ORG"], ["O", "O", "O", "O"], ["B-LOC", "I-LOC", "O", "O"]]
TRUE_SPANS = [[(0, 2, "PER"), (3, 4, "LOC")], [], [(0, 1, "LOC"), (1, 2, "LOC")]]
FOUND_SPANS = [[(3, 4, "ORG"), (0, 2, "PER"), (0, 2, "PER")], [], [(0, 2, "LOC")]]


def tagged(y_true, y_pred, data=None, **arguments):
    gate = Gate()
    gate.entities(data, y_true=y_true, y_pred=y_pred, **arguments)
    return gate


def assert_equal_to(report, gate):
    for row, figures in report.items():
        if row == "weighted avg" or not figures["support"]:
            continue
        ending = {"micro avg": "", "macro avg": "_macro"}.get(row, f"[{row}]")
        for ours, theirs in THEIRS.items():
            try:
                value = gate.estimate(f"entity_{ours}{ending}").value
            except GateError as error:
                assert "no entity was found" in str(error)
                value = 0
            assert value == pytest.approx(figures[theirs], abs=1e-9), (ours, row)


def random_tags(random, prefixes, types, lengths):
    tags = ["O", "O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in types)]
    return [random.choice(tags, length).tolist() for length in lengths]


def test_any_tags_are_read_as_conlleval_reads_them():
    random = np.random.default_rng(0)
    lengths = random.integers(0, 6, 2000)
    true, found = (random_tags(random, "BIES", x, lengths) for x in (["X", "Y-Z"], ["X", "W"]))
    report = classification_report(true, found, output_dict=True, zero_division=0)
    assert_equal_to(report, tagged(true, found))


@pytest.mark.parametrize(
    ("scheme", "prefixes"),
    [("IOB1", "BI"), ("IOB2", "BI"), ("IOE2", "IE"), ("IOBES", "BIES"), ("BILOU", "BILU")],
)
def test_a_scheme_is_seqeval_s_strict_mode(scheme, prefixes):
    random, theirs = np.random.default_rng(1), getattr(schemes, scheme)
    found = random_tags(random, prefixes, "XY", random.integers(1, 5, 1500))
    # The true tags spell out just what seqeval finds, so any other reading scores below 1.
    true = [["O"] * len(tags) for tags in found]
    for tags, entities in zip(true, schemes.Entities(found, theirs).entities, strict=True):
        for x in entities:
            inner = "I" * (x.end - x.start - 1)
            touches = x.start > 0 and tags[x.start - 1].endswith(x.tag)
            whole = prefixes[-1] if not inner else f"B{inner[1:]}{prefixes[-2]}"
            spelt = {"IOB1": "IB"[touches] + inner, "IOB2": f"B{inner}", "IOE2": f"{inner}E"}
            tags[x.start : x.end] = [f"{p}-{x.tag}" for p in spelt.get(scheme, whole)]
    if scheme == "IOB1":  # seqeval drops an entity that ends in B before another type's B
        kept = [k for k, tags in enumerate(true) if sum(tag[0] == "B" for tag in tags) < 2]
        true, found = [true[k] for k in kept], [found[k] for k in kept]
    assert tagged(true, found, scheme=theirs).estimate("entity_f1").value == 1
    assert tagged(true, found).estimate("entity_f1").value < 1


def test_ioe1_ends_an_entity_with_e_only_before_one_of_its_type():
    true = [["E-X", "I-X"], ["I-X", "I-X"]]
    gate = tagged(true, [["E-X", "I-X"], ["I-X", "E-X"]], scheme="IOE1")
    assert gate.estimate("entity_recall").value == pytest.approx(2 / 3)


def test_tagging_schemes():
    given = [["B-X", "I-X"]], [["I-X", "I-X"]]
    assert tagged(*given).estimate("entity_f1").value == 1
    assert tagged(*given, scheme="IOB2").estimate("entity_f1").value == 0
    with pytest.raises(GateError, match="y_true: 1 of 1 rows have tags that break IOB2"):
        tagged(*given[::-1], scheme="bio")


def as_dicts(sentences):
    return [[{"start": a, "end": b, "entity_group": t} for a, b, t in x] for x in sentences]


@pytest.mark.parametrize(
    ("true", "found"),
    [
        (TRUE, FOUND),
        (np.array(TRUE), tuple(map(tuple, FOUND))),
        (pd.Series(TRUE), (np.array(tags) for tags in FOUND)),
        (TRUE_SPANS, FOUND_SPANS),
        ([set(spans) for spans in TRUE_SPANS], as_dicts(FOUND_SPANS)),
    ],
)
def test_containers(true, found):
    gate = tagged(true, found)
    assert gate.estimate("entity_f1").value == pytest.approx(2 / 7)
    assert gate.estimate("entity_f1_macro").value == pytest.approx(1 / 3)


@pytest.mark.parametrize("both", [(TRUE, FOUND), (as_dicts(TRUE_SPANS), as_dicts(FOUND_SPANS))])
def test_files_are_joined_by_id(tmp_path, both):
    labels, outputs = (pd.DataFrame({"id": [1, 2, 3], "ner": x}) for x in both)
    labels.to_parquet(tmp_path / "a.parquet")
    outputs[::-1].to_json(tmp_path / "b.jsonl", orient="records", lines=True)
    gate = tagged("ner", "ner", (tmp_path / "a.parquet", tmp_path / "b.jsonl"), id="id")
    assert gate.estimate("entity_f1").value == pytest.approx(2 / 7)


def test_a_weight_is_as_many_copies():
    weighted = tagged(TRUE, FOUND, weight=[1, 1, 3])
    copied = tagged(TRUE + TRUE[2:] * 2, FOUND + FOUND[2:] * 2)
    for name in ("entity_f1", "entity_precision_macro"):
        assert weighted.estimate(name).value == pytest.approx(copied.estimate(name).value)


@pytest.mark.parametrize(
    ("true", "found", "arguments", "message"),
    [
        (TRUE, [*FOUND[:2], ["O"]], {}, r"differ in length from y_true \(rows 2\)"),
        (TRUE, [*FOUND[:2], None], {}, "y_pred: 1 of 3 rows have no value"),
        ([["O", "O"]], [["O", None]], {}, "no tag, such as None"),
        ([["O", "O"]], [["O", ["B-X"]]], {}, "no tag"),
        ([{"B-X", "O"}], [["B-X", "O"]], {}, "are no lists"),
        ([[(0, 2, {"PER"})]], [[]], {}, "no span"),
        (["B-X", "O"], ["B-X", "O"], {}, r"are no lists .* predictions\(\)"),
        ([["NOUN", "VERB"]], [["NOUN", "VERB"]], {}, r"'NOUN' .* predictions\(\)"),
        ([[0, 1, -100]], [[0, 1, 2]], {}, "turn ids into their names"),
        ([["doc1"]], [["doc2", "doc1"]], {}, r"rankings\(\)"),
        ({"q": ["doc1"]}, {"q": ["doc1"]}, {}, r"rankings\(truth, results\)"),
        (TRUE, FOUND_SPANS, {}, "y_true: .* no span, such as 'B-PER'"),
        ([[("PER", 0, 2)]], [[]], {}, "no span"),
        ([[(3, 2, "PER")]], [[]], {}, "no span"),
        ([["B-X"]], [["S-X"]], {"scheme": "IOB2"}, "y_pred: .* tags that IOB2 lacks"),
        (TRUE, FOUND, {"scheme": "IOB"}, "Choose from IOB1, IOB2"),
        (TRUE_SPANS, FOUND_SPANS, {"scheme": "IOB2"}, "these are spans"),
    ],
)
def test_bad_input_is_refused(true, found, arguments, message):
    with pytest.raises(GateError, match=message):
        tagged(true, found, **arguments)


def test_a_type_that_no_true_entity_has_is_a_slip():
    with pytest.raises(GateError, match=r"type 'per'\. Did you mean 'PER'"):
        tagged(TRUE, FOUND).estimate("entity_f1[per]")
    with pytest.raises(GateError, match=r"no form for one class. Use entity_f1\[PER\]"):
        Gate().optimize("entity_f1_macro[PER]")


@needs_data
def test_wnut_2017():
    expected = json.loads((DATA / "expected_tasks.json").read_text())["entities"]
    for name, reports in expected["systems"].items():
        text = gzip.decompress((DATA / "entities" / f"wnut17_{name}.conll.gz").read_bytes())
        blocks = text.decode().strip().split("\n\n")
        true, found = ([[x.split()[k] for x in b.splitlines()] for b in blocks] for k in (1, 2))
        assert_equal_to(reports["conlleval_mode"], tagged(true, found))
        assert_equal_to(reports["strict_iob2"], tagged(true, found, scheme="IOB2"))


def test_a_macro_average_takes_as_many_types_as_sentences():
    true = [[(0, 1, f"Q{row}")] for row in range(12_000)]
    found = true[:9_000] + [[]] * 3_000
    assert tagged(true, found).estimate("entity_f1_macro").value == pytest.approx(0.75)
