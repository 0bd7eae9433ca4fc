"""Each feature as a user writes it. `model` is "old" or "new", and names that model's files."""

from dataclasses import dataclass

SMALL = 1000
TABLE = "{model}.parquet"


@dataclass(frozen=True)
class Feature:
    name: str
    files: str
    """The function of files.py that writes its data."""
    counts: str
    usual: int
    """A size that is usual among large ones."""
    metric: str
    body: str = ""
    """Python that measures `model` on `gate`."""
    compare: str = ""
    """The arguments of `modelgate compare` that do the same, if there are any."""
    file: str = TABLE
    by: str | None = None
    small: int = SMALL
    rolling: bool = False
    option: str = ""
    """An option of pytest that the feature needs."""
    test: str = ""
    """A whole test file, in place of a body."""


def on_table(arguments, method="predictions"):
    return f'gate.{method}(f"{TABLE}", id="id", {arguments})'


def from_log(name, file, score, usual):
    body = f"""
log = read_eval_log(f"{file}")
gate.scores(log, name="{score}", values="{score}", id="id", sample="sample", higher_is_better=True)
"""
    compare = f"--scores {score}"
    return Feature(f"logs/{name}", name, "samples", usual, score, body, compare, file, small=100)


PREDICTED = 'y_true="y", y_pred="pred"'
LABELS, LABEL_FLAGS = on_table(PREDICTED), "--id id --y-true y --y-pred pred"
SCORES, SCORE_FLAGS = on_table('y_true="y", y_score="score"'), "--id id --y-true y --y-score score"
CSV = LABELS.replace(".parquet", ".csv")
SAMPLES = on_table('name="ok", values="ok", sample="sample", higher_is_better=True', "scores")
BATCHES = f"""
table = pd.read_parquet(f"{TABLE}")
y, pred, ids, region = (table[x].to_numpy() for x in ("y", "pred", "id", "region"))
for at in range(0, len(y), 64):
    rows = slice(at, at + 64)
    slices = {{"region": region[rows]}}
    gate.predictions(y_true=y[rows], y_pred=pred[rows], id=ids[rows], slices=slices, append=True)
"""
RUNS = f"""
for seed in range(5):
    {on_table('y_true="y", y_pred=f"pred{seed}", run=seed')}
"""
STATISTICS = f"""
table = pd.read_parquet(f"{TABLE}")
gate.statistics(
    name="perplexity",
    values=table[["loss", "tokens"]].to_numpy(),
    fn=lambda sums: np.exp(sums[0] / sums[1]),
    higher_is_better=False,
    id=table["id"],
)
"""
RANKINGS = 'gate.rankings("qrels", model)'
ENTITIES = 'gate.entities(y_true=load("truth"), y_pred=load(model))'
MULTILABEL = 'gate.predictions(y_true=load("truth"), y_pred=load(model), multilabel=True)'
BOXES = 'gate.boxes("truth.json", f"{model}.json")'
MASKS = 'gate.masks(y_true=load("truth"), y_pred=load(model), classes=19, ignore=255)'
FORECASTS = f"""
both = ["unique_id", "ds"]
gate.predictions(f"{TABLE}", {PREDICTED}, scale="scale", id=both, group=both)
"""
SUITE = """import os, pytest

@pytest.mark.modelgate(suite=True, id="i")
@pytest.mark.optimize("pass_rate", by="topic")
@pytest.mark.parametrize("i, topic", [(i, i % 5) for i in range({size})])
def test_gate(i, topic):
    assert (i + (os.environ["MODEL"] == "new" and i < {size} / 10)) % 20
"""
ACCEPT = "--modelgate-accept-data=moved"

FEATURES = [
    Feature("labels", "labels", "rows", 1_000_000, "f1", LABELS, LABEL_FLAGS, by="region"),
    Feature("csv", "csv", "rows", 500_000, "f1", CSV, LABEL_FLAGS, "{model}.csv", by="region"),
    Feature("scores", "labels", "rows", 500_000, "roc_auc", SCORES, SCORE_FLAGS, by="region"),
    Feature("batches", "labels", "rows, 64 a call", 50_000, "f1", BATCHES, by="region"),
    Feature("runs", "runs", "rows, 5 runs", 100_000, "f1", RUNS, by="region"),
    Feature("rolling", "moved", "rows", 200_000, "f1", LABELS, by="region", rolling=True),
    Feature("accepted", "moved", "rows", 200_000, "f1", LABELS, by="region", option=ACCEPT),
    Feature(
        "samples",
        "samples",
        "samples",
        200_000,
        "pass@3(ok)",
        SAMPLES,
        "--id id --scores ok --sample sample",
    ),
    from_log("lm_eval", "{model}", "acc", 15_000),
    from_log("inspect", "{model}.json", "match", 5_000),
    from_log("promptfoo", "{model}.json", "success", 5_000),
    Feature("suite", "nothing", "cases", 1_000, "pass_rate", small=100, test=SUITE),
    Feature("statistics", "losses", "rows", 200_000, "perplexity", STATISTICS),
    Feature("rankings", "rankings", "results", 300_000, "ndcg@10", RANKINGS, small=5_000),
    Feature("entities", "entities", "tokens", 300_000, "entity_f1", ENTITIES),
    Feature("bleu", "translations", "segments", 5_000, "bleu", LABELS, LABEL_FLAGS, small=100),
    Feature("multilabel", "label_matrices", "rows", 50_000, "f1_macro", MULTILABEL),
    Feature("boxes", "boxes", "boxes", 100_000, "box_ap", BOXES, small=5_000),
    Feature("masks", "masks", "images", 100, "miou", MASKS, small=10),
    Feature("forecasts", "forecasts", "series", 10_000, "mase", FORECASTS, small=100),
    Feature(
        "operating-points", "labels", "rows", 200_000, "recall_at_fpr[1%]", SCORES, SCORE_FLAGS
    ),
]
