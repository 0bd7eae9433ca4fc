"""A whole verdict on two forecasters, beside utilsforecast's bare sMAPE and MASE.

    pip install ".[bench]"
    python benchmarks/forecasts_speed.py [CASE ...] [--rows 100000] [--cpu] [--profile]

The data is simulated, in the shape of M4's monthly series: 18 steps ahead, a season of 12, and here
72 steps of history. In "long/history" and "matrices" both sides work out each series' scale from
the history, utilsforecast always on long tables. In the others both are given the scale.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from speed_cases.command import main
from speed_cases.running import Case, Peer
from utilsforecast import losses

from pytest_modelgate import Gate

HISTORY, HORIZON, SEASON = 72, 18, 12
MODELS = ["value", "baseline"]
BOTH = ["unique_id", "ds"]


def long_tables(series):
    random = np.random.default_rng(0)
    level, names = random.lognormal(5, 1, series), pd.Series([f"M{x}" for x in range(series)])
    months = pd.date_range("2015-01-01", periods=HISTORY + HORIZON, freq="MS")

    def table(dates, columns):
        row = np.arange(series).repeat(len(dates))
        values = {x: level[row] * random.lognormal(0, 0.1, len(row)) for x in columns}
        keys = {"unique_id": names.array.take(row), "ds": np.tile(dates, series)}
        return pd.DataFrame(keys | values)

    return table(months[:HISTORY], ["y"]), table(months[HISTORY:], ["y", *MODELS])


def with_scale(history, table):
    by_series = history.groupby("unique_id", sort=False)
    naive = by_series["y"].diff(SEASON).abs().groupby(by_series.ngroup()).mean()
    return table.join(naive.set_axis(by_series.size().index).rename("scale"), on="unique_id")


def with_scales(series):
    history, table = long_tables(series)
    return history, with_scale(history, table)


def with_matrices(series):
    history, table = long_tables(series)
    matrices = {x: table[x].to_numpy().reshape(series, -1) for x in ("y", *MODELS)}
    return history, table, history["y"].to_numpy().reshape(series, -1), matrices


def verdict(data, **arguments):
    gate = Gate()
    gate.optimize("mase")
    gate.satisfice("smape <= baseline")
    gate.predictions(data, y_true="y", y_pred="value", **arguments)
    gate.baseline.predictions(data, y_true="y", y_pred="baseline", id=arguments.get("id"))
    return gate.judge()


def on_tables(data, **layout):
    history, table = data
    table = table if "scale" in table else with_scale(history, table)
    return verdict(table, scale="scale", **layout)


def on_matrices(data):
    *_, past, matrices = data
    return verdict(matrices, scale=np.abs(past[:, SEASON:] - past[:, :-SEASON]).mean(axis=1))


def utilsforecast(data):
    history, table, *_ = data
    if "scale" in table:
        scaled = table.assign(**{x: table[x] / table["scale"] for x in ("y", *MODELS)})
        mase = losses.mae(scaled, MODELS)
    else:
        mase = losses.mase(table, MODELS, SEASON, history)
    values = {"smape": 2 * losses.smape(table, MODELS)[MODELS].mean(), "mase": mase[MODELS].mean()}
    return {(metric, None, x): own[x] for metric, own in values.items() for x in MODELS}


PEERS = [Peer("utilsforecast", utilsforecast, 2)]
NO_IDS = partial(on_tables, group="unique_id")
ONE_WAY, TWO_WAY = (partial(on_tables, id=BOTH, group=group) for group in ("unique_id", BOTH))
CASES = [
    Case("matrices", "a row for each series", with_matrices, on_matrices, PEERS),
    Case("long/no-ids", "long table, by series, scale given", with_scales, NO_IDS, PEERS),
    Case("long/series", "the same, with ids", with_scales, ONE_WAY, PEERS),
    Case("long/both", "the same, with ids, both ways", with_scales, TWO_WAY, PEERS),
    Case("long/history", "with ids, by series, scale in pandas", long_tables, ONE_WAY, PEERS),
]


if __name__ == "__main__":
    sys.exit(main(__doc__, CASES, 100_000))
