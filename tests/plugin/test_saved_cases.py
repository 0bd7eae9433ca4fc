"""--modelgate-save and --modelgate-load: no case is paid for twice."""

import pytest

SUITE = """
    import os
    @pytest.mark.modelgate(suite=True, samples=2, id="case.question")
    @pytest.mark.optimize("pass_rate", by="case.topic")
    @pytest.mark.satisfice("grade >= baseline")
    @pytest.mark.parametrize(
        "case", [{"question": f"secret {i}", "i": i, "topic": f"secret{i % 2}"} for i in range(36)]
    )
    def test_bot(case, modelgate, modelgate_sample):
        if str(case["i"]) == os.environ.get("KILL_AT"):
            os._exit(9)
        with open("calls", "a") as file:
            file.write(f"{case['i']}/{modelgate_sample}\\n")
        grade = 1 + case["i"] % 5
        modelgate.scores(name="grade", values=grade, higher_is_better=True, labels="case.question")
        if os.environ.get("BATCH"):
            modelgate.predictions(y_true="secret label", y_pred="secret output")
        assert (case["i"] + modelgate_sample) % 7, "secret answer"
    """
SHARDS = """
    def pytest_addoption(parser):
        parser.addoption("--shard", type=int)
    def pytest_collection_modifyitems(config, items):
        if config.option.shard is not None:
            items[:] = items[config.option.shard :: 3]
    """
SAVE, LOAD = "--modelgate-save=parts", "--modelgate-load=parts"


@pytest.fixture
def bot(serial_project, monkeypatch):
    monkeypatch.delenv("MODELGATE_KEY", raising=False)
    return serial_project.write(SUITE).write(SHARDS, "conftest.py")


def calls(project):
    path = project.path / "calls"
    made = path.read_text().split() if path.exists() else []
    path.unlink(missing_ok=True)
    return sorted(made)


def one_run(project):
    """The verdicts, baseline and calls of a plain run, which leaves nothing behind."""
    run, stored = project.run("--modelgate-update"), project.baselines()
    assert run.code == 0 and stored
    for path in stored:
        (project.path / path).unlink()
    return run.verdicts, stored, calls(project)


def saved(project):
    (path,) = (project.path / "parts").iterdir()
    return path


def test_a_killed_run_resumes(bot, monkeypatch):
    expected = one_run(bot)
    with monkeypatch.context() as patch:
        patch.setenv("KILL_AT", "18")
        assert bot.pytester.runpytest_subprocess(SAVE, LOAD).ret == 9
    with saved(bot).open("a") as file:
        file.write('{"case": "0a')
    run = bot.run(SAVE, LOAD, "--modelgate-update")
    assert "Loaded 36 of 72 cases from parts, measured 20" in run.text
    assert (run.verdicts, bot.baselines(), calls(bot)) == expected


@pytest.mark.parametrize("options", [(), ("-n", "1")], ids=["serial", "xdist"])
def test_shards_join(bot, options):
    expected = one_run(bot)
    for shard in range(3):
        run = bot.run(f"--shard={shard}", f"--modelgate-save=parts/{shard}", "--modelgate-update")
        assert run.code == 0 and not run.report["gates"][0]["passed"] and not bot.baselines()
    loads = [f"{LOAD}/{shard}" for shard in range(3)]
    run = bot.run(*loads, "--modelgate-update", *options)
    assert run.code == 0 and (run.verdicts, bot.baselines(), calls(bot)) == expected


def test_saved_cases_hold_no_text(bot, monkeypatch):
    bot.run(SAVE)
    assert "secret" not in saved(bot).read_text() and "test_bot" not in saved(bot).read_text()
    saved(bot).unlink()
    monkeypatch.setenv("BATCH", "1")
    assert "Could not save 72 cases" in bot.run(SAVE).text
    assert bot.run(SAVE, "--shard=0").code == 1 and not list((bot.path / "parts").iterdir())


def test_a_key_encrypts_everything(bot, monkeypatch):
    monkeypatch.setenv("BATCH", "1")
    monkeypatch.setenv("MODELGATE_KEY", "one")
    first = bot.run(SAVE)
    assert not any(word in saved(bot).read_text() for word in ("secret", "passed", "grade"))
    run = bot.run(LOAD)
    assert run.verdicts == first.verdicts and "secret answer" in run.text and len(calls(bot)) == 72
    for key, said in (("two", "under another MODELGATE_KEY"), ("", "and none is set")):
        monkeypatch.setenv("MODELGATE_KEY", key)
        assert said in bot.run(LOAD).text


def test_an_uncommitted_change_since_the_save_is_refused(bot, git):
    prompt = bot.path / "prompt.txt"
    prompt.write_text("committed")
    git.commit()
    prompt.write_text("measured")
    bot.run(SAVE, "--shard=0")
    for edit in (lambda: prompt.write_text("edited"), prompt.unlink, lambda: git("checkout", ".")):
        edit()
        run = bot.run(LOAD)
        assert run.code == pytest.ExitCode.USAGE_ERROR and "a change to prompt.txt" in run.text
    prompt.write_text("measured")
    assert "Loaded 24 of 72" in bot.run(LOAD).text


def test_what_runs_write_is_no_change(bot, git):
    git.commit()
    bot.run(SAVE, "--modelgate-update", "--modelgate-report=review.md")
    calls(bot)
    git("add", "--all")
    git("add", "--force", "report.json", "junit.xml")
    git("commit", "--message=outputs")
    saved(bot).unlink()
    bot.run(SAVE, "--modelgate-report=review.md")
    for path in bot.path.glob("__baselines__/test_*"):
        path.unlink()
    git("add", "parts")
    assert "Loaded 72 of 72" in bot.run(LOAD, "--modelgate-accept=reviewed").text
    assert bot.run(LOAD).code == 0


def test_what_cannot_be_trusted_is_refused(bot, git):
    git.commit()
    bot.run(SAVE, "--shard=0")
    content = saved(bot).read_bytes()
    saved(bot).write_bytes(content + b"<<<<<<<\n")
    assert "is damaged in line 26" in bot.run(LOAD).text
    saved(bot).write_bytes(content)
    bot.write("", "other.py")
    git.commit()
    for option, said in (
        (LOAD, "was measured at commit"),
        ("--modelgate-load=absent", "there is no folder"),
        ("--modelgate-save=", "needs a folder"),
    ):
        run = bot.run(option)
        assert run.code == pytest.ExitCode.USAGE_ERROR and said in run.text
