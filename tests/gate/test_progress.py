"""Long work says on a terminal what it is doing."""

import io
import threading
import time

import numpy as np
import pandas as pd
import pytest

from pytest_modelgate import Gate, GateError, progress
from pytest_modelgate.kinds.latency.surroundings import Surroundings

ERASED = "\x1b7\x1b[K\x1b[?7l \x1b[?7h\x1b8"


def on_a_terminal():
    gate, terminal = Gate(), io.StringIO()
    gate._shared.surroundings = Surroundings(terminal=terminal)
    return gate, terminal


def wait_for(text, terminal):
    for _ in range(2000):
        if text in terminal.getvalue():
            return
        time.sleep(0.01)
    pytest.fail(f"{text!r} never showed")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.005)


def test_the_files_of_a_folder_are_counted_and_the_line_is_erased(tmp_path, impatient):
    gate, terminal = on_a_terminal()
    for name in "ab":
        pd.DataFrame({"y": [name], "p": [name]}).to_parquet(tmp_path / f"{name}.parquet")

    def slowly(text):
        if text == "b":
            wait_for("reading predictions, reading files 50% (", terminal)
        return text

    gate.predictions(tmp_path, y_true="y", y_pred="p", normalize=slowly)
    assert terminal.getvalue().endswith(ERASED)


def test_one_long_call_shows_too_and_an_error_erases_it(impatient):
    gate, terminal = on_a_terminal()

    def broken(y_true, y_pred):
        wait_for("estimating (", terminal)
        raise RuntimeError("no")

    gate.metric("broken", broken, higher_is_better=True)
    gate.predictions(y_true=np.arange(40) % 2, y_pred=np.arange(40) % 2)
    threads = threading.active_count()
    with pytest.raises(GateError):
        gate.estimate("broken")
    assert terminal.getvalue().endswith(ERASED)
    assert threading.active_count() == threads


def test_quick_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 3600)
    gate, terminal = on_a_terminal()
    gate.satisfice("accuracy >= 0.5")
    gate.predictions(y_true=np.arange(40) % 2, y_pred=np.arange(40) % 2)
    assert gate.judge().passed
    assert terminal.getvalue() == ""
