"""What a case is, and how one is timed and checked."""

import cProfile
import math
import multiprocessing
import pstats
import re
import resource
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

MILLION = 1_000_000
WARM_UP_ROWS = 1000
MOST_TURNS, SECONDS_EACH = 15, 0.4


@dataclass(frozen=True)
class Peer:
    """`run(data)` gives its values by (metric, slice, "value" or "baseline")."""

    name: str
    run: Callable
    goal: float | None = None
    """How many times faster modelgate should be, on a million rows."""
    most_rows: int = MILLION
    error: float = 1e-9


@dataclass(frozen=True)
class Case:
    """`data(rows)` is not timed and may write to the current folder. `ours(data)` is timed."""

    name: str
    work: str
    data: Callable
    ours: Callable
    peers: Sequence[Peer] = ()
    most_rows: int = 10 * MILLION
    verdicts: Callable = lambda result: result.to_json()["verdicts"]
    in_process: bool = True


@dataclass
class Outcome:
    case: str
    work: str
    rows: int
    seconds: float | None = None
    memory: int | None = None
    stored_bytes: int = 0
    peers: list[tuple[str, float, float | None]] = field(default_factory=list)
    """The name, time and goal of each."""
    problems: list[str] = field(default_factory=list)


def clock(cpu):
    if not cpu:
        return time.perf_counter()
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(fn, data, cpu):
    start = clock(cpu)
    answer = fn(data)
    return clock(cpu) - start, answer


def run(case, rows, peers, cpu):
    """Each run has a process of its own, so that none inherits another's memory or caches."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def measure():
        outcome = Outcome(case.name, case.work, rows)
        try:
            _measure(case, peers, cpu, outcome)
        except Exception as error:
            outcome.problems.append(f"{type(error).__name__}: {error}")
        sender.send(outcome)

    child = context.Process(target=measure)
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return Outcome(case.name, case.work, rows, problems=["its process died"])
    finally:
        child.join()


def profile(case, rows):
    _warm_up(case, [])
    with TemporaryDirectory() as folder, chdir(folder):
        data = case.data(rows)
        with cProfile.Profile() as profiler:
            case.ours(data)
    print(f"## {case.name}, {rows:,} rows")
    stats = pstats.Stats(profiler)
    stats.sort_stats("tottime").print_stats(15)
    stats.sort_stats("cumtime").print_stats("pytest_modelgate", 30)


def _warm_up(case, peers):
    if case.in_process:
        with TemporaryDirectory() as folder, chdir(folder):
            data = case.data(WARM_UP_ROWS)
            for fn in (case.ours, *(peer.run for peer in peers)):
                fn(data)


def _measure(case, peers, cpu, outcome):
    warnings.simplefilter("ignore")
    _warm_up(case, peers)
    with TemporaryDirectory() as folder, chdir(folder):
        data = case.data(outcome.rows)
        before = _restart_peak()
        seconds, result = timed(case.ours, data, cpu)
        if before is not None and case.in_process:
            outcome.memory = max(_peak() - before, 0)
        ours, times = _answers(case.verdicts(result)), [[seconds]]
        del result
        outcome.problems += ["it gave no verdict"] * (not ours)
        for peer in peers:
            seconds, theirs = timed(peer.run, data, cpu)
            times.append([seconds])
            outcome.problems += _differences(ours, theirs, peer)
        for _ in range(MOST_TURNS - 1):
            for fn, own in zip((case.ours, *(peer.run for peer in peers)), times, strict=True):
                if sum(own) < SECONDS_EACH or (len(own) < 2 and sum(own) < 4 * SECONDS_EACH):
                    own.append(timed(fn, data, cpu)[0])
        outcome.stored_bytes = sum(path.stat().st_size for path in Path().glob("__baselines__/*"))
    outcome.seconds = min(times[0])
    outcome.peers = [(p.name, min(own), p.goal) for p, own in zip(peers, times[1:], strict=True)]


def _answers(verdicts):
    return {
        (v["metric"], next(iter(v["slice"].values())) if v["slice"] else None, name): v.get(name)
        for v in verdicts
        for name in ("value", "baseline")
    }


def _differences(ours, theirs, peer):
    """Where our value is undefined, a peer gives 0 or NaN."""
    differing = [
        key
        for key, value in theirs.items()
        if key not in ours
        or (ours[key] is None and key[1] is None)
        or (ours[key] is not None and not math.isclose(ours[key], value, abs_tol=peer.error))
    ]
    return [f"{key} is {ours.get(key)}; {peer.name} has {theirs[key]}" for key in differing[:3]]


def _restart_peak():
    """The memory in use, from which the peak counts anew. Only Linux can do this."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
        return _peak()
    return None


def _peak():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
