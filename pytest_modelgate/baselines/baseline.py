"""A gate's baseline in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from pytest_modelgate.baselines import format_1
from pytest_modelgate.baselines.history import entry, keyed_name
from pytest_modelgate.baselines.keys import Owner
from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.one_way import KEY_VARIABLE, hash_keys, key_check
from pytest_modelgate.kinds.base import Measurements
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.kinds.registry import KINDS
from pytest_modelgate.kinds.stored import StoredModel
from pytest_modelgate.results import Json


@dataclass(frozen=True)
class Baseline:
    owner: Owner
    stored: StoredModel
    values: Mapping[str, float]
    """The goals' values when it was stored. Verdicts score the stored outputs afresh."""
    standard_errors: Mapping[str, float]
    compared: frozenset[Key]
    """The measurements that a goal compares with. Others are kept for goals yet to come."""
    history: tuple[Json, ...]
    key_check: str | None = None
    """Recognises the secret key of its hashes, if they have one."""
    earlier: StoredModel = field(default_factory=dict)
    """A model that it replaced without matching it everywhere. Gates are judged against both."""
    rewritten: bool = False
    """Whether it has been upgraded since it was read."""

    @cached_property
    def measurements(self) -> Measurements:
        return loaded(self.stored)

    @cached_property
    def earlier_measurements(self) -> Measurements:
        return loaded(self.earlier)

    def upgraded(self, today: Measurements) -> Baseline:
        """The same model with its hashes as this run makes them: one-way, and under any key."""
        keys, check = hash_keys(), key_check()
        if self.key_check not in (None, check):
            raise GateError(
                f"This gate's baseline was stored with a secret key, and {KEY_VARIABLE} "
                + ("holds another" if check else "is not set")
                + ". Set it to that key. To change keys, delete the baseline and record it again."
            )
        if self.key_check == check and all(x.steps == len(keys) for x, *_ in self.stored.values()):
            return self
        stored = {
            key: tuple(format_1.with_todays_ids(x, today.get(key, {})).hidden(keys) for x in runs)
            for key, runs in self.stored.items()
        }
        values, errors = self.values, self.standard_errors
        if self.key_check != check:
            values, errors = (
                {keyed_name(k): x for k, x in own.items()} for own in (values, errors)
            )
        why = f"its hashes now take {KEY_VARIABLE}" if check else "its ids are now one-way hashes"
        history = (*self.history, entry("rewritten", why, values, stored))
        new = replace(self, stored=stored, values=values, standard_errors=errors, history=history)
        earlier = {key: tuple(x.hidden(keys) for x in runs) for key, runs in self.earlier.items()}
        return replace(new, key_check=check, earlier=earlier, rewritten=True)


def loaded(model: StoredModel) -> Measurements:
    return {
        key: {str(number): KINDS[key.kind].load(run) for number, run in enumerate(runs, 1)}
        for key, runs in model.items()
    }
