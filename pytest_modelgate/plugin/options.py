"""Command-line options, ini keys and markers."""

import os
from argparse import Namespace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pytest

REPORT_ENDINGS = (".json", ".md", ".html")
_NO_TEST_RUNS = ("collectonly", "setuponly", "setupplan", "showfixtures", "help", "markers")


class Settings(NamedTuple):
    update: bool
    accept: str | None
    accept_data: str | None
    ref: str | None
    base: PurePosixPath
    """The folder that baselines are kept under, from rootdir: `.` puts them beside their tests."""
    prune: bool
    reports: tuple[Path, ...]
    junit: Path | None
    save: Path | None
    load: tuple[Path, ...]
    evidence: str
    dry: bool
    """Whether pytest only looks at the tests, so that nothing may be written."""

    @property
    def writes(self) -> bool:
        """Whether the run was asked to change baselines."""
        return bool(self.update or self.accept or self.accept_data or self.prune)


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("modelgate", "model quality gates")
    group.addoption(
        "--modelgate-update",
        action="store_true",
        help="Record missing baselines, and replace those that the model beats significantly.",
    )
    group.addoption(
        "--modelgate-accept",
        metavar="REASON",
        help="Replace the selected tests' baselines whatever the comparison says. "
        "Never excuses an absolute limit.",
    )
    group.addoption(
        "--modelgate-accept-data",
        metavar="REASON",
        help="Take in changed labels and removed or added rows. The model is still judged, "
        "on the rows that it shares with the baseline.",
    )
    group.addoption(
        "--modelgate-baseline-ref",
        metavar="REF",
        help="Judge against the baselines at a git ref, such as origin/main, "
        "so that a branch cannot lower its own bar.",
    )
    group.addoption(
        "--modelgate-baseline-dir",
        metavar="PATH",
        help="Keep the baselines under this folder, and not beside their tests.",
    )
    group.addoption(
        "--modelgate-prune",
        action="store_true",
        help="Delete the baselines whose test provably no longer exists. "
        "With --collect-only, list them.",
    )
    group.addoption(
        "--modelgate-report",
        metavar="PATH",
        action="append",
        default=[],
        help=f"Write a report ({', '.join(REPORT_ENDINGS)}). May be repeated.",
    )
    group.addoption(
        "--modelgate-save",
        metavar="DIR",
        help="Write what each case of a suite measured to this folder, as the case ends.",
    )
    group.addoption(
        "--modelgate-load",
        metavar="DIR",
        action="append",
        default=[],
        help="Use the cases that were saved in this folder, and do not run them. May be repeated.",
    )
    parser.addini(
        "modelgate_evidence",
        "How much proof a pass takes: measured, enough or proven.",
        default="enough",
    )


def add_markers(config: pytest.Config) -> None:
    for line in (
        "satisfice(*goals, by=None, where=None, evidence=None): limits, such as 'recall >= 0.9'.",
        "optimize(metric, *, tolerance=None, by=None, where=None, evidence=None): "
        "the one metric that must be no worse than the baseline's.",
        "modelgate(name=None, *, rolling=False, suite=False, samples=None, id=None, group=None): "
        "set on every gate; `name` names its baseline, `rolling` says that its rows are expected "
        "to turn over, and `suite` makes one gate of a parametrized test.",
    ):
        config.addinivalue_line("markers", line)


def read_settings(config: pytest.Config) -> Settings:
    options = config.option
    accept = _reason(config, "--modelgate-accept")
    accept_data = _reason(config, "--modelgate-accept-data")
    if accept and accept_data:
        raise pytest.UsageError(
            "Give --modelgate-accept-data, which takes in changed data and still judges the "
            "model, or --modelgate-accept, which takes in both. They cannot be combined."
        )
    ref = options.modelgate_baseline_ref
    if ref is not None and not ref.strip():
        raise pytest.UsageError("--modelgate-baseline-ref needs a git ref, such as origin/main.")
    for path in options.modelgate_report:
        if not _is_report(path):
            endings = ", ".join(REPORT_ENDINGS)
            raise pytest.UsageError(f"--modelgate-report={path}: end the name in {endings}.")
    evidence = config.getini("modelgate_evidence")
    if evidence != "enough":
        from pytest_modelgate.goals.grammar import parse_evidence

        try:
            parse_evidence(evidence)
        except ValueError as error:
            raise pytest.UsageError(f"modelgate_evidence: {error}") from None
    return Settings(
        options.modelgate_update,
        accept,
        accept_data,
        ref,
        _base(config),
        options.modelgate_prune,
        _reports(config, options),
        _junit(config),
        *_saved_folders(config),
        evidence,
        _is_dry(options),
    )


def remove_old_reports(config: pytest.Config, options: Namespace) -> None:
    """However this run ends, an earlier one's report must not pass for its own."""
    for path in _reports(config, options):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise pytest.UsageError(f"--modelgate-report={path}: {error.strerror}.") from None


def _reason(config: pytest.Config, option: str) -> str | None:
    """The reason that an acceptance was given, or None without that option."""
    reason: str | None = config.getoption(option)
    if reason is None:
        return None
    if not reason.strip():
        raise pytest.UsageError(f'{option} needs a reason: {option}="why".')
    if reason in config.invocation_params.args and _is_test_path(reason):
        raise pytest.UsageError(
            f"{option} took {reason} for its reason, and would accept every test. "
            f'Write {option}="why" {reason}'
        )
    return reason.strip()


def _base(config: pytest.Config) -> PurePosixPath:
    option, start = "--modelgate-baseline-dir", config.invocation_params.dir
    if (name := config.getoption(option)) is None:
        return PurePosixPath()
    if given := getattr(config, "workerinput", {}).get("modelgate_base"):
        return PurePosixPath(given)
    folder = (start / Path(name).expanduser()).resolve()
    if not name.strip() or folder.is_file():
        raise pytest.UsageError(f"{option} needs a folder, not {name!r}.")
    if option in config.invocation_params.args and not folder.is_relative_to(start.resolve()):
        raise pytest.UsageError(
            f"Write {option}={name}, with the equals sign. Without it pytest takes the folder for "
            "one of tests when it picks its rootdir, which the baselines' paths depend on."
        )
    from pytest_modelgate.baselines.keys import relative

    return PurePosixPath(relative(folder, config.rootpath.resolve()))


def _saved_folders(config: pytest.Config) -> tuple[Path | None, tuple[Path, ...]]:
    """Where to save the cases of suites, and where to load them from. Workers touch neither."""

    def folder(option: str, name: str) -> Path:
        if not name.strip():
            raise pytest.UsageError(f"{option} needs a folder.")
        return config.invocation_params.dir / Path(name).expanduser()

    name = config.option.modelgate_save
    save = None if name is None else folder("--modelgate-save", name)
    load = tuple(folder("--modelgate-load", name) for name in config.option.modelgate_load)
    if hasattr(config, "workerinput"):
        return save, ()
    try:
        if save and not _is_dry(config.option):
            save.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise pytest.UsageError(f"--modelgate-save={name}: {error.strerror}.") from None
    for absent in (path for path in load if path != save and not path.is_dir()):
        raise pytest.UsageError(f"--modelgate-load: there is no folder {absent}.")
    return save, load


def _reports(config: pytest.Config, options: Namespace) -> tuple[Path, ...]:
    names = () if _is_dry(options) else filter(_is_report, options.modelgate_report)
    return tuple(config.invocation_params.dir / Path(name).expanduser() for name in names)


def _junit(config: pytest.Config) -> Path | None:
    name = config.getoption("--junitxml", None)
    return (
        config.invocation_params.dir / Path(os.path.expandvars(name)).expanduser() if name else None
    )


def _is_test_path(argument: str) -> bool:
    try:
        return Path(argument.partition("::")[0]).exists()
    except OSError, ValueError:  # a sentence may be too long for a file's name
        return False


def _is_report(name: str) -> bool:
    return Path(name).suffix.lower() in REPORT_ENDINGS


def _is_dry(options: Namespace) -> bool:
    return any(getattr(options, name, False) for name in _NO_TEST_RUNS)
