"""A whole verdict, timed beside the bare numbers of other libraries, on simulated data.

    pip install ".[bench]"
    python benchmarks/speed.py [CASE ...] [--rows 1k 100k 1M 10M] [--cpu] [--profile] [--list]
A CASE is a name or a pattern, such as 'metric/*'. It exits 1 if a case breaks or an answer differs.

Each time is the best of several turns, taken in alternation with the peers after a warm-up.
"""

import argparse
import sys
from fnmatch import fnmatch

from speed_cases import features, metrics, stored, tables
from speed_cases.running import profile, run

CASES = [*features.HEADLINE, *stored.CASES, *metrics.CASES, *features.UNTUNED, *features.OTHERS]
START_UP = "start-up"


def row_count(text):
    return int(float(text.replace("k", "e3").replace("M", "e6")))


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", default=["*"], metavar="CASE")
    parser.add_argument("--rows", nargs="+", type=row_count, default=[10**n for n in (3, 5, 6, 7)])
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    parser.add_argument("--no-peers", action="store_true", help="time modelgate alone")
    parser.add_argument("--full", action="store_true", help="run slow cases and peers at all sizes")
    parser.add_argument("--profile", action="store_true", help="print where modelgate's time goes")
    parser.add_argument("--list", action="store_true", help="name the cases")
    options = parser.parse_args()
    for pattern in options.cases:
        if not any(fnmatch(name, pattern) for name in [START_UP, *(c.name for c in CASES)]):
            parser.error(f"no case matches {pattern!r}; --list names them")
    return options


def main():
    options = arguments()

    def chosen(name):
        return any(fnmatch(name, pattern) for pattern in options.cases)

    cases = [case for case in CASES if chosen(case.name)]
    if options.list:
        print(*(f"{case.name:32}{case.work}" for case in cases), sep="\n")
        print(f"{START_UP:32}what the unused plugin adds to a pytest run")
        return 0
    outcomes = []
    for case in cases:
        for rows in sorted(options.rows):
            if options.profile:
                profile(case, rows)
            elif options.full or rows <= case.most_rows:
                peers = [p for p in case.peers if options.full or rows <= p.most_rows]
                outcomes.append(run(case, rows, [] if options.no_peers else peers, options.cpu))
                print(tables.progress(outcomes[-1]), file=sys.stderr)
    if not options.profile:
        start_up = stored.start_up_cost(options.cpu) if chosen(START_UP) else None
        print(tables.report(outcomes, start_up, options.cpu))
    return int(any(outcome.problems for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
