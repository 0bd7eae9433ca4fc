"""Which metric a user meant by a name that there is none of. It serves only to suggest one."""

import re
from collections.abc import Iterable

_OURS = {
    "accuracy": "acc",
    "roc_auc": "auc auroc auc_roc rocauc",
    "average_precision": "ap auprc aucpr pr_auc auc_pr",
    "log_loss": "logloss cross_entropy nll",
    "brier": "brier_score_loss",
    "recall": "sensitivity tpr true_positive_rate",
    "precision": "ppv",
    "specificity": "tnr true_negative_rate",
    "false_positive_rate": "fpr",
    "false_negative_rate": "fnr",
    "cohen_kappa": "kappa",
    "mcc": "matthews_corrcoef",
    "mae": "mean_absolute_error",
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "mape": "mean_absolute_percentage_error",
    "wer": "word_error_rate",
    "cer": "character_error_rate",
    "false_triggers": "false_accepts false_alarms",
    "peak_memory": "memory",
}


def likely_meant(name: str, known: Iterable[str]) -> str | None:
    """The metric that `name` is another name of, or a slip for. Never a different metric.

    Names that differ by a word, a number or a letter of an acronym are different metrics, as are
    `mase` and `mse`.
    """
    known, ours = [other for other in known if other != name], our_spelling(name)
    if ours != name and _family(ours) in map(_family, known):
        return ours
    spellings = dict.fromkeys([name, ours])
    return next((other for other in known if any(_is_slip(x, other) for x in spellings)), None)


def in_task(name: str, known: Iterable[str]) -> str | None:
    """A task's own form of a metric, as each has its recall and its average precision."""
    plain = name.casefold().removeprefix("mean_")
    forms = [f"{prefix}{plain}" for prefix in ("entity_", "box_", "pixel_", "m")]
    forms += [f"{plain}@10", f"box_{plain.removeprefix('m')}"]
    return next((other for other in known if other in forms), None)


def _family(name: str) -> str:
    """The name without the number that any other may replace, as in latency_p95 or f2_macro."""
    return re.sub(r"^(f|top|latency_p)[0-9.]+", r"\1#", name)


def _is_slip(typed: str, name: str) -> bool:
    ours, theirs = (re.findall(r"[^\W\d_]+|[\d.]+", x.casefold()) for x in (name, typed))
    if "".join(ours) == "".join(theirs):
        return True
    return len(ours) == len(theirs) and all(map(_is_same_word, theirs, ours, strict=True))


def _is_same_word(typed: str, word: str) -> bool:
    """Any word may have two letters swapped. A long one may also have one wrong, or be jumbled."""
    if typed == word or not word.isalpha():
        return typed == word
    swaps = (word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1))
    if max(len(typed), len(word)) < 6:
        return typed in swaps
    shortened = ({x, *(x[:i] + x[i + 1 :] for i in range(len(x)))} for x in (typed, word))
    return sorted(typed) == sorted(word) or bool(set.intersection(*shortened))


def our_spelling(name: str) -> str:
    """`name` as we would spell it, if it is known from elsewhere."""
    name = name.lower()
    for ours, theirs in _OURS.items():
        if name in theirs.split():
            return ours
    name = re.sub(r"^(macro|micro|weighted)_(.+)", r"\2_\1", name.removesuffix("_score"))
    return re.sub(r"^(p[0-9.]+)(?:_latency)?$", r"latency_\1", name)
