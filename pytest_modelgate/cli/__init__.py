"""The `modelgate` command. A subcommand is a module with `add_arguments` and `run`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from pytest_modelgate.errors import GateError, closest
from pytest_modelgate.reports.text import escape_unencodable

_COMMANDS = {
    "compare": "judge a file of predictions or scores, alone or against another",
    "plan": "say how much data a goal needs",
    "show": "list the stored baselines and their history",
}


def main(argv: Sequence[str] | None = None) -> int:
    escape_unencodable(sys.stdout)
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="modelgate", description="Run, plan and inspect gates.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        own = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if name in argv[:1]:  # the others may take a second to import
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(own)
            own.set_defaults(run=module.run, usage=own.format_usage)
    arguments, unknown = parser.parse_known_args(argv)
    try:
        if unknown:
            raise GateError(_unexpected(unknown[0], arguments.usage()))
        return int(arguments.run(arguments))
    except GateError as error:
        print(f"modelgate {arguments.command}: error: {error}", file=sys.stderr)
        return 2


def _unexpected(word: str, usage: str) -> str:
    options = [x.strip("[]") for x in usage.split() if x.startswith("[--")]
    if word.startswith("--"):
        match = closest(word.partition("=")[0], options)
        return f"There is no option {word}. " + (
            f"Did you mean {match}?" if match else "See --help."
        )
    baseline = " The old model's file goes after --baseline." if "--baseline" in options else ""
    return f"{word!r} belongs to no option.{baseline} A goal needs quotes: 'recall >= 0.9'."
