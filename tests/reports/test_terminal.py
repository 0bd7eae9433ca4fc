"""The table that a failing test shows, and the summary that ends a run."""

import re
from dataclasses import replace

import pytest
from harness import labels, wrong_on
from hypothesis import assume, given
from hypothesis import strategies as st
from reports.samples import drop, gate, many_slices, mixed, run, verdict

from pytest_modelgate import Gate
from pytest_modelgate.reports.cells import cells
from pytest_modelgate.reports.run import GateReport, RunReport
from pytest_modelgate.reports.summary import summary
from pytest_modelgate.reports.terminal import render
from pytest_modelgate.reports.text import display_width, wrap
from pytest_modelgate.results import Place, Result

RATE = {"unit": "per 24 h", "scale": 1 / 24, "counts": "h", "n": 2.0, "limit": 1 / 24}
TIME = {"unit": "ms", "scale": 1e-3, "counts": "calls", "n": 200, "limit": 0.1}
RESULT = Result(
    (
        drop(reason="worse by 0.05, more than noise", n=4000),
        drop(change=-0.2, slice={"region": "서울"}, n=812, details=("newly wrong: 170 rows",)),
        drop("pass", 0.0, slice={"region": "Paris"}),
        verdict("pass", "latency_p95 <= 100 ms", value=0.0412, low=0.04, high=0.045, **TIME),
        verdict(
            "inconclusive",
            "false_triggers <= 1 per 24 h",
            **{"value": 0, "low": 0, "high": 1.84, "reason": "needs 72 h"} | RATE,
        ),
        verdict(),
    ),
    notes=('To replace the baseline on purpose: pytest --modelgate-accept="why"',),
)
TABLE = """\
2 of 4 goals not met

                          baseline   value  change 95% interval
FAIL  accuracy >= baseline  0.900 -> 0.850  -0.050 [-0.060, -0.040]  4,000 rows
      worse by 0.05, more than noise
      not met in 1 of 2 slices
FAIL    region=서울         0.900 -> 0.700  -0.200 [-0.210, -0.190]    812 rows
        newly wrong: 170 rows

INCONCLUSIVE
      false_triggers <= 1 per 24 h   0 per 24 h    [0, 44.2]              2.0 h
      needs 72 h

PASS  latency_p95 <= 100 ms          41.2 ms       [40.0, 45.0]       200 calls
PASS  accuracy >= 0.9                0.950         [0.930, 0.960]    1,000 rows

To replace the baseline on purpose: pytest --modelgate-accept="why\""""


def test_the_table_at_80_columns():
    assert render(RESULT) == TABLE


@pytest.mark.parametrize("width", [72, 80, 100])
def test_a_long_status_pushes_nothing_out_of_its_column(width):
    slices = (drop(slice={"a": "x"}), drop("not_judged", -0.9, slice={"a": "y"}))
    lines = render(Result((drop(), *slices)), width).splitlines()
    for text in ("  a=", "->"):
        starts = [line.index(text) for line in lines if text in line]
        assert len(starts) > 1 and len(set(starts)) == 1


def test_colour_changes_nothing_but_colour():
    painted = render(RESULT, colour=True)
    assert "\x1b[1;31mFAIL\x1b[0m" in painted
    assert "\x1b[32mPASS\x1b[0m" in painted
    assert re.sub("\x1b\\[[0-9;]*m", "", painted) == TABLE


@pytest.mark.parametrize("width", [40, 60, 72, 80, 100, 200])
def test_every_width_holds_every_figure(width):
    long = replace(drop(n=12_345_678), goal="detection_rate >= baseline - 0.01 where room=kitchen")
    text = render(Result((*RESULT.verdicts, long, drop(slice={"name": "긴 이름 " * 30}))), width)
    assert max(map(display_width, text.splitlines())) <= width
    for figure in ("0.900 -> 0.700", "[-0.210, -0.190]", "41.2 ms", "12,345,678", "room=kitchen"):
        assert figure in " ".join(text.split())


def test_a_judged_gate_prints_as_its_table():
    result = mixed()
    assert str(result) == render(result)
    assert re.search(r"FAIL +region=KR +0.960 -> 0.912 +-0.048", str(result))
    assert "newly wrong: 48 rows" in str(result)


def test_a_near_miss_prints_enough_digits():
    one, truth = Gate(), labels(25_000)
    one.satisfice("accuracy >= 0.9")
    one.predictions(y_true=truth, y_pred=wrong_on(truth, range(2501)))
    assert re.search(r"FAIL +accuracy >= 0.9 +0.89996 ", str(one.judge()))


@given(st.floats(1e-9, 1e15), st.floats(1e-11, 0.5), st.sampled_from([-1, 1]))
def test_a_value_prints_on_its_own_side_of_the_limit(limit, gap, side):
    value = limit * (1 + side * gap)
    assume(value != limit)
    shown = float(cells(verdict("fail", value=value, limit=limit)).value.replace(",", ""))
    assert (shown - limit) * side > 0


@pytest.mark.parametrize(
    ("given", "field", "text"),
    [
        (verdict(value=0.99996), "value", "0.99996"),
        (verdict(value=3.0, limit=5.0, n=None, low=None, high=None), "value", "3"),
        (verdict(high=None), "interval", "[0.930, inf]"),
        (verdict(value=None, n=0), "size", ""),
        (drop(change=-0.0002), "change", "-0.0002"),
        (drop(change=-0.0102), "interval", "[-0.0202, -0.0002]"),
        (drop("pass", 0.0, code="unchanged"), "interval", "unchanged"),
        (drop(baseline=0.1, value=14142.0), "baseline", "0.100"),
        (drop("pass", 4e-9), "change", "+0.000"),
        (drop(baseline=0.0, value=0.25), "baseline", "0.000"),
    ],
)
def test_figures_never_round_their_meaning_away(given, field, text):
    assert getattr(cells(given), field) == text


def test_thousands_of_slices_show_the_worst_few():
    text = render(many_slices().result)
    assert re.findall(r"store=(\d+)", text) == ["0", "1", "2"]
    assert "FAIL  accuracy >= baseline" in text
    assert "met overall, but not in 100 of 10,000 slices" in text


def test_slices_that_were_not_judged_are_named_even_in_a_pass():
    passed = gate(verdict(), verdict(slice={"a": 1}), verdict("not_judged", slice={"a": None}))
    assert "1 slice not judged (a=(missing))" in render(passed.result)
    assert "1 slice not judged" in " ".join(summary(run(passed)))


def test_a_small_slice_past_its_limit_shows_its_figures_even_in_a_pass():
    passed = gate(drop("pass", 0.0), drop("not_judged", -0.9, slice={"a": 1}, n=3))
    assert re.search(r"NOT JUDGED +a=1 +0.900 -> 0.000", render(passed.result))
    assert "worst: a=1, accuracy 0.000 (-0.900)" in " ".join(summary(run(passed), 200))


def test_a_command_is_not_folded_where_it_fits_a_line():
    command = 'pytest --modelgate-accept="why"'
    assert wrap(f"{'word ' * 13}then run: {command}", 80)[-1].strip() == command


def test_the_leaderboard_has_a_line_for_each_candidate():
    places = (Place("B", "winner", "best"), Place("A", "disqualified", "too slow"))
    verdicts = (verdict("fail", candidate="A", value=0.8), verdict(candidate="B"))
    lines = [line.split() for line in render(Result(verdicts, leaderboard=places)).splitlines()]
    assert ["WINNER", "B", "0.950", "best"] in lines
    assert ["DISQUALIFIED", "A", "0.800", "too", "slow"] in lines
    assert ["FAIL"] not in [line[:1] for line in lines]


def test_with_no_winner_the_table_has_what_kept_the_best_candidate_out():
    places = tuple(Place(name, "disqualified", "too slow") for name in "BA")
    verdicts = [
        one
        for name in "AB"
        for one in (drop(candidate=name, optimizing=True), verdict("fail", candidate=name))
    ]
    text = render(Result(tuple(verdicts), leaderboard=places))
    assert text.startswith("no winner among 2 candidates")
    assert re.findall(r"FAIL +(.*?)  ", text) == ["B: accuracy >= 0.9"]


def test_the_summary_gives_a_metric_once_with_its_change():
    unit = {"unit": "%", "scale": 0.01}
    passed = gate(verdict(**unit), drop("pass", 0.05, **unit), verdict(**unit), test="t")
    assert summary(run(passed)) == ["PASS  t  accuracy 95.0% (+5.0%), 1,000 rows"]


def test_the_summary_ends_with_what_failed():
    crashed = GateReport(
        "t.py::crash", False, Result(()), "failed", "KeyError: 'x'\nmore", attempts=2
    )
    passes = [gate(verdict(), test=f"t.py::ok{k}") for k in range(30)]
    gates = (gate(drop(), test="t.py::worse"), crashed, *passes)
    lines = summary(RunReport(False, gates, ("Nothing was written.",), ("A worker crashed.",)))
    assert lines[0] == "PASS  t.py::ok0  accuracy 0.950, 1,000 rows"
    assert lines[20:] == [
        "PASS  and 10 more",
        "FAIL  t.py::worse  1 of 1 goal not met: accuracy, 1,000 rows",
        "FAIL  t.py::crash  KeyError: 'x', attempt 2",
        "Nothing was written.",
        "A worker crashed.",
    ]
