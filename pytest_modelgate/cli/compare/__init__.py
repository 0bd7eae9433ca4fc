"""`modelgate compare NEW`: its options. Its help needs no numpy."""

import argparse
from pathlib import Path
from typing import Any, get_args

from pytest_modelgate.goals.grammar import Evidence

_EPILOG = """examples:
  modelgate compare new.csv --baseline old.csv --id image --y-true label \\
      --y-pred predicted --optimize accuracy --satisfice 'recall[cat] >= 0.9'
  modelgate compare logs/new --baseline logs/old --scores acc --optimize acc

Exits with 0 if the gate passes, 1 if it does not, and 2 on bad input."""


class _Once(argparse.Action):
    """Keeps one value. Of two goals, argparse would quietly drop the first."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: Any,
        values: Any,
        option_string: Any = None,
    ) -> None:
        if getattr(namespace, self.dest) is not None:
            more = " Give other metrics as --satisfice 'f1 >= baseline'."
            parser.error(f"give {option_string} once.{more if self.dest == 'optimize' else ''}")
        setattr(namespace, self.dest, values)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EPILOG, argparse.RawDescriptionHelpFormatter
    parser.register("action", None, _Once)
    add = parser.add_argument
    add("new", type=_path, metavar="NEW", help="the new model's table or eval log")
    add("--baseline", type=_path, metavar="OLD", help="the old model's, or a stored baseline")
    add("--labels", type=_path, metavar="FILE", help="a table of labels and slices, joined by id")
    add("--report", type=_path, action="append", default=[], metavar="PATH", help=".json .md .html")

    add = parser.add_argument_group("columns").add_argument
    add("--id", action="append", metavar="C", help="pairs the rows; repeat for several columns")
    add("--y-true", metavar="C", help="the labels")
    add("--y-pred", metavar="C", help="predicted labels, numbers or text")
    add("--y-score", action="append", metavar="C", help="probabilities; repeat for each class")
    add("--scores", action="append", metavar="C", help="a grade or cost for each row; repeatable")
    add("--baseline-column", metavar="C", help="OLD's output, if it has another name than NEW's")
    add("--weight", metavar="C", help="how much each row matters")
    add("--group", action="append", metavar="C", help="marks rows that are not independent")
    add("--sample", metavar="C", help="numbers the draws of one example, for --scores")

    add = parser.add_argument_group("goals").add_argument
    add("--optimize", metavar="METRIC", help="it must be no worse than the baseline's")
    add("--tolerance", metavar="AMOUNT", help="the loss in it that is acceptable")
    add("--satisfice", action="append", default=[], metavar="GOAL", help="a limit; repeatable")
    add("--by", action="append", metavar="C", help="judge each slice too; repeatable")
    add("--evidence", choices=get_args(Evidence), help="how much proof a pass takes (enough)")
    add("--lower-is-better", action="append", default=[], metavar="C", help="one of --scores")
    add("--higher-is-better", action="append", default=[], metavar="C", help="one of --scores")

    add = parser.add_argument_group("eval logs with several of these").add_argument
    for flag in ("--task", "--filter", "--model", "--baseline-task", "--baseline-model"):
        add(flag, metavar="NAME")

    add = parser.add_argument_group("reading").add_argument
    add("--threshold", type=float, metavar="X", help="turns --y-score into labels")
    add("--positive", metavar="CLASS", help="the class that --y-score, recall and f1 are about")
    add("--classes", action="append", metavar="CLASS", help="repeat for each --y-score")
    add("--logits", action="store_true", help="--y-score holds logits")
    add("--encoding", metavar="NAME", help="such as cp1252, if it is not UTF-8")
    add("--sep", type=lambda x: x.replace("\\t", "\t"), metavar="X", help="between columns")
    add("--decimal", metavar="X", help="the decimal mark")
    add("--names", action="append", metavar="C", help="with no header, repeat for each column")
    add("--sheet-name", metavar="NAME", help="of a workbook")
    add("--record-path", metavar="KEYS", help="where a JSON file has its rows: results.items")


def run(arguments: argparse.Namespace) -> int:
    from pytest_modelgate.cli.compare.judging import judge

    return judge(arguments)


def _path(text: str) -> Path:
    """An unset variable must not stand for this folder."""
    if not text.strip():
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser()
