"""The work is timed, not the call."""

import asyncio
import dataclasses
import enum
import io
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from pytest_modelgate import Gate, GateError
from pytest_modelgate.kinds.latency import timer

GOAL = "latency <= 10 ms"


def lazy_models(clock):
    """Each takes 50 ms, none of it before the call returns."""

    def generator(x):
        for _ in range(5):
            clock.spend(0.01)
            yield x

    async def coroutine(x):
        await asyncio.sleep(0)
        clock.spend(0.05)

    async def stream(x):
        for piece in generator(x):
            await asyncio.sleep(0)
            yield piece

    async def opens_stream(x):
        return stream(x)

    async def opens_generator(x):
        return generator(x)

    return {
        "generator": generator,
        "map": lambda x: map(clock.spend, [0.025] * 2),
        "coroutine": coroutine,
        "wrapped coroutine": lambda x: coroutine(x),
        "async generator": stream,
        "coroutine of a stream": opens_stream,
        "coroutine of a generator": opens_generator,
    }


@pytest.mark.parametrize("kind", lazy_models(None))
@pytest.mark.parametrize("inside_a_loop", [False, True])
def test_lazy_work_is_timed(clock, kind, inside_a_loop):
    async def test():
        return clock.verdict(GOAL, lazy_models(clock)[kind])

    verdict = (
        asyncio.run(test()) if inside_a_loop else clock.verdict(GOAL, lazy_models(clock)[kind])
    )
    assert (verdict.status, verdict.value) == ("fail", pytest.approx(0.05))


def test_real_waiting_counts():
    def pause(x):
        return asyncio.sleep(0.02)

    with ThreadPoolExecutor(1) as pool:
        for model in (pause, lambda x: pool.submit(asyncio.run, pause(x))):
            gate = Gate()
            gate.latency(model, range(9), calls=2, warmup=0)
            assert gate.estimate("latency_p50").value > 0.01


def test_an_open_file_is_an_answer_and_not_a_stream(clock):
    answer = io.BytesIO(b"a\nb\n")
    clock.gate(GOAL, lambda x: answer)
    assert answer.tell() == 0


class TestLoops:
    def test_one_loop_serves_every_call_and_is_closed(self, clock):
        loops = set()

        async def model(x):
            loops.add(asyncio.get_running_loop())

        clock.gate(GOAL, model)
        assert [loop.is_closed() for loop in loops] == [True]

    def test_a_loop_that_is_given(self, clock):
        with asyncio.Runner() as runner:
            loop = runner.get_loop()
            clock.gate(GOAL, lambda x: loop.create_task(asyncio.sleep(0)), loop=loop)
            assert not loop.is_closed()

    @staticmethod
    async def with_batching_server(clock, measure):
        queue, loop = asyncio.Queue(), asyncio.get_running_loop()

        async def serve():
            while True:
                answer = await queue.get()
                clock.spend(0.05)
                answer.set_result(1)

        async def model(x):
            queue.put_nowait(answer := loop.create_future())
            return await answer

        server = asyncio.create_task(serve())
        try:
            return await measure(model, loop)
        finally:
            server.cancel()

    def test_a_model_that_lives_in_the_loop_of_the_test(self, clock):
        def measure(model, loop):
            return asyncio.to_thread(clock.verdict, GOAL, model, loop=loop)

        verdict = asyncio.run(self.with_batching_server(clock, measure))
        assert verdict.value == pytest.approx(0.05)

    @pytest.mark.parametrize("give_loop", [False, True])
    def test_blocking_that_loop_says_what_to_write(self, clock, give_loop):
        async def measure(model, loop):
            clock.verdict(GOAL, model, loop=loop if give_loop else None)

        with pytest.raises((RuntimeError, GateError), match=r"asyncio\.to_thread"):
            asyncio.run(self.with_batching_server(clock, measure))

    @pytest.mark.parametrize("model", [lambda x: asyncio.Event().wait(), itertools.repeat])
    def test_a_call_that_never_ends(self, monkeypatch, model):
        monkeypatch.setattr(timer, "BUDGET", 0.05)
        with pytest.raises(GateError, match="had not ended"):
            Gate().latency(model, [1, 2])


@dataclasses.dataclass(slots=True)
class Answer:
    logits: object


Head = enum.Enum("Head", "TOPIC TONE")
HOLDERS = [
    lambda array: ["label", array],
    lambda array: iter([[array], []]),
    Answer,
    lambda array: {Head.TOPIC: SimpleNamespace(top=[Answer(array)]), Head.TONE: 1},
]


class Device:
    """Queues 50 ms of work a call, which passes when something waits for it."""

    def __init__(self, clock):
        self.clock, self.queued = clock, 0.0

    def launch(self, x):
        self.queued += 0.05
        return self

    def block_until_ready(self):
        self.clock.spend(self.queued)
        self.queued = 0.0


class TestDevices:
    @pytest.mark.parametrize("takes_output", [False, True])
    def test_sync(self, clock, takes_output):
        device = Device(clock)
        sync = Device.block_until_ready if takes_output else device.block_until_ready
        assert clock.verdict(GOAL, device.launch, sync=sync).value == pytest.approx(0.05)

    def test_sync_with_a_type_that_only_type_checkers_import(self, clock):
        def sync(output: Tensor):  # noqa: F821
            output.block_until_ready()

        assert clock.verdict(GOAL, Device(clock).launch, sync=sync).value == pytest.approx(0.05)

    def test_cuda_on_a_second_card_with_earlier_work_queued(self, clock, monkeypatch):
        device = Device(clock)
        device.queued = 30
        cuda = SimpleNamespace(
            is_initialized=lambda: True,
            device_count=lambda: 2,
            memory_reserved=lambda card: card * 1024,
            synchronize=lambda card=0: [None, device][card].block_until_ready(),
        )
        monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
        verdict = clock.verdict("latency_max <= 10 ms", device.launch, warmup=0)
        assert verdict.value == pytest.approx(0.05)

    def test_cuda_is_not_started_for_a_model_on_the_processor(self, clock, monkeypatch):
        cuda = SimpleNamespace(is_initialized=lambda: False)
        monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
        assert clock.verdict(GOAL, clock.model(0.001)).status == "pass"

    @pytest.mark.parametrize("wrap", HOLDERS)
    def test_jax(self, clock, monkeypatch, wrap):
        device = Device(clock)
        monkeypatch.setitem(sys.modules, "jax", SimpleNamespace())
        verdict = clock.verdict(GOAL, lambda x: wrap(device.launch(x)))
        assert verdict.value == pytest.approx(0.05)


@pytest.mark.parametrize("wrap", HOLDERS)
def test_real_jax_arrays_are_ready_when_the_time_is_taken(wrap):
    jax = pytest.importorskip("jax")
    matrix, outputs, ready = jax.numpy.ones((400, 400)), [], []

    def model(x):
        ready.extend(output.is_ready() for output in outputs[-1:])
        outputs.append(matrix @ matrix @ matrix)
        return wrap(outputs[-1])

    Gate().latency(model, range(20), calls=10)
    assert len(ready) > 10
    assert all(ready)


class TestFailures:
    @staticmethod
    def plain(x):
        return 1 / (x - 77)

    @staticmethod
    def generator(x):
        yield 1
        yield 1 / (x - 77)

    @staticmethod
    async def coroutine(x):
        return 1 / (x - 77)

    @pytest.mark.parametrize("kind", ["plain", "generator", "coroutine"])
    def test_an_exception_is_never_a_fast_answer(self, clock, kind):
        gate = Gate()
        gate.satisfice(GOAL)
        with pytest.raises(ZeroDivisionError, match="timing the input 77"):
            gate.latency(getattr(self, kind), range(100), clock=clock)
        with pytest.raises(GateError, match=r"latency\(\) raised ZeroDivisionError"):
            gate.judge()

    def test_stop_iteration_does_not_end_the_run_quietly(self, clock):
        answers = iter(range(50))
        with pytest.raises(StopIteration):
            clock.gate(GOAL, lambda x: next(answers))

    @pytest.mark.parametrize(
        "wrap", [lambda e: e, lambda e: iter([e, 1]), lambda e: asyncio.sleep(0, e)]
    )
    def test_nor_is_one_that_is_returned(self, clock, wrap):
        with pytest.raises(GateError, match="returned TimeoutError"):
            clock.gate(GOAL, lambda x: wrap(TimeoutError()))


@pytest.mark.parametrize("fails", [False, True])
def test_tracing_is_paused_and_resumed(clock, fails):
    def tracer(frame, event, argument):
        return None

    def model(x):
        seen.add(sys.gettrace())
        assert not fails

    seen, before = set(), sys.gettrace()
    sys.settrace(tracer)
    try:
        with pytest.raises(AssertionError) if fails else nullcontext():
            clock.gate(GOAL, model)
        after = sys.gettrace()
    finally:
        sys.settrace(before)
    assert (seen, after) == ({None}, tracer)
