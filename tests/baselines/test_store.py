"""Whatever stops a write, each baseline is wholly old or wholly new."""

import errno
import itertools
import os
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from pytest_modelgate import GateError
from pytest_modelgate.baselines.files import ABSENT, Files, digest
from pytest_modelgate.baselines.store import WorkTree, Write


def version(number, *, rows=True):
    content = f"rows {number}".encode() * 1000 if rows else None
    return Files(f'{{"version": {number}, "rows_sha256": "{digest(content)}"}}'.encode(), content)


CHANGES = {
    "a/__baselines__/replaced": (version(1), version(2)),
    "a/__baselines__/same-rows": (version(1), Files(version(1).summary + b" ", version(1).rows)),
    "a/__baselines__/loses-rows": (version(1), version(2, rows=False)),
    "a/__baselines__/deleted": (version(1), ABSENT),
    "b/__baselines__/first": (ABSENT, version(2)),
}
WRITES = {key: Write(digest(old.summary), new) for key, (old, new) in CHANGES.items()}


def old_tree(root):
    for folder in "ab":
        (root / folder).mkdir(parents=True)
    tree = WorkTree(root)
    tree.write({key: Write(None, old) for key, (old, _) in CHANGES.items() if old != ABSENT})
    return tree


def litter(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return [x.name for x in files if x.suffix not in (".json", ".npz", "")]


class Fault:
    """Raises at one of the steps that touch the disk; if `lasting`, at all later ones too."""

    def __init__(self, patch, step, error, *, lasting):
        self.steps = 0

        def failing(real):
            def call(*arguments, **keywords):
                if Path(str(arguments[0])).name == ".lock":  # the library's own business
                    return real(*arguments, **keywords)
                self.steps += 1
                if self.steps == step or (lasting and self.steps > step):
                    raise error
                return real(*arguments, **keywords)

            return call

        for name in ("replace", "unlink", "mkdir"):
            patch.setattr(Path, name, failing(getattr(Path, name)))
        patch.setattr(os, "fsync", failing(lambda descriptor: None))


@pytest.mark.parametrize(
    ("error", "lasting"),
    [(OSError(errno.EIO, "I/O error"), False), (KeyboardInterrupt(), False), (SystemExit(), True)],
    ids=["disk error", "Ctrl-C", "sudden death"],
)
def test_a_fault_at_every_step(tmp_path, monkeypatch, error, lasting):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    states = set()
    for step in itertools.count(1):
        tree = old_tree(root := tmp_path / str(step))
        with monkeypatch.context() as patch:
            fault = Fault(patch, step, error, lasting=lasting)
            try:
                tree.write(WRITES)
            except GateError, KeyboardInterrupt, SystemExit:
                pass
            else:
                assert all(tree.read(key) == new for key, (_, new) in CHANGES.items())
        states.add(tuple(versions.index(tree.read(key)) for key, versions in CHANGES.items()))
        tree.write(WRITES)
        assert all(tree.read(key) == new for key, (_, new) in CHANGES.items())
        assert litter(root) == []
        if fault.steps < step:
            break
    assert len(states) == len(CHANGES) + 1


def test_rows_left_pending_are_put_in_place_by_an_update_that_keeps_them(tmp_path):
    tree, key = old_tree(tmp_path), "a/__baselines__/replaced"
    (tmp_path / f"{key}.json").write_bytes(version(2).summary)
    (tmp_path / f"{key}.npz.pending").write_bytes(version(2).rows)
    tree.write({}, kept=[key])
    assert ((tmp_path / f"{key}.npz").read_bytes(), litter(tmp_path)) == (version(2).rows, [])


def test_a_full_disk_changes_nothing(tmp_path):
    resource = pytest.importorskip("resource")
    tree, limits = old_tree(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    writes = WRITES | {"b/__baselines__/large": Write(None, Files(b"{}", bytes(2**25)))}
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**24, limits[1]))
    try:
        with pytest.raises(GateError, match=r"cannot be written.*None has changed"):
            tree.write(writes)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert all(tree.read(key) == old for key, (old, _) in CHANGES.items())
    assert litter(tmp_path) == []


WRITER = """
import itertools, os, pathlib, sys
import filelock
from pytest_modelgate.baselines.files import Files, digest
from pytest_modelgate.baselines.store import WorkTree, Write

tree = WorkTree(pathlib.Path())
while sys.stdin.readline():
    if pid := os.fork():
        os.waitpid(pid, 0)
        print("dead", flush=True)
        continue
    for number in itertools.count():
        rows = os.urandom(50_000)
        files = Files(f'"{digest(rows)}"'.encode(), rows)
        tree.write({key: Write(digest(tree.summary(key)), files) for key in sys.argv[1:]})
        if number == 0:
            print(os.getpid(), flush=True)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_sixty_real_kills(tmp_path):
    keys, tree = [f"__baselines__/{name}" for name in "abc"], WorkTree(tmp_path)
    delays, halfway = random.Random(0), 0
    command, pipes = [sys.executable, "-c", WRITER, *keys], {"stdin": -1, "stdout": -1}
    with subprocess.Popen(command, cwd=tmp_path, bufsize=0, **pipes) as writer:
        for _ in range(60):
            writer.stdin.write(b"start\n")
            pid = int(writer.stdout.readline())
            time.sleep(delays.uniform(0, 0.02))
            os.kill(pid, 9)
            assert writer.stdout.readline() == b"dead\n"
            halfway += bool(litter(tmp_path))
            for files in map(tree.read, keys):
                assert files.summary == f'"{digest(files.rows)}"'.encode()
    assert halfway > 0


def test_of_two_updates_at_once_one_wins_and_the_other_is_told(tmp_path):
    tree, key = old_tree(tmp_path), "a/__baselines__/replaced"
    start, told = threading.Barrier(4), {}

    def update(number):
        start.wait()
        try:
            tree.write({key: Write(digest(version(1).summary), version(number))})
        except GateError as error:
            told[number] = str(error)

    threads = [threading.Thread(target=update, args=(number,)) for number in range(2, 6)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        assert tree.read(key) in map(version, range(1, 6))
    (winner,) = {2, 3, 4, 5} - set(told)
    assert tree.read(key) == version(winner)
    assert all("changed while the tests ran" in message for message in told.values())
