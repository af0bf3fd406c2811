"""Lets many parties share one interpreter, each seeing only the changes that are meant for it.

A holder is one piece of mutable state, seen as a dictionary: PyTorch's flags, a module's
attributes, a list of the user's. A layer is a set of changes to holders, such as those that
importing a source made. User code runs between `State.enter`, which applies some layers, and
`State.leave`, which returns what the code changed as a new layer and restores every holder.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

Values = dict[Any, Any]

MISSING: Any = object()  # the value of a key that is absent


class Holder:
    """A subclass calls `__init__` once `read` works."""

    holds_objects = True  # false where the values are only settings

    def __init__(self) -> None:
        self.base = self.read()  # the values when no layer is applied

    def read(self) -> Values:
        raise NotImplementedError

    def write(self, key: Any, value: Any) -> None:
        raise NotImplementedError

    def is_same(self, a: Any, b: Any) -> bool:
        return a is b

    def is_librarys_change(self, key: Any, old: Any, new: Any) -> bool:
        """Whether a library made the change to initialise itself, so that everyone needs it."""
        return False

    def changes_since(self, before: Values) -> Values:
        now = self.read()
        if are_identical(before.values(), now.values()) and are_identical(before, now):
            return {}
        changes = {key: MISSING for key in before if key not in now}
        for key, new in now.items():
            old = before.get(key, MISSING)
            if old is MISSING or not self.is_same(old, new):
                changes[key] = new
        return changes

    def assign(self, values: Values) -> None:
        for key in self.changes_since(values):
            self.write(key, values.get(key, MISSING))


class Dictionary(Holder):
    def __init__(self, items: Values) -> None:
        self.items = items
        super().__init__()

    def read(self) -> Values:
        return dict(self.items)

    def assign(self, values: Values) -> None:
        self.items.clear()
        for key, value in values.items():
            self.items[key] = value


Layer = dict[Holder, Values]


def are_identical(a: Any, b: Any) -> bool:
    return len(a) == len(b) and all(map(operator.is_, a, b))


def changed(values: Values, changes: Values) -> Values:
    return {key: value for key, value in (values | changes).items() if value is not MISSING}


def merged(*layers: Layer) -> Layer:
    """A later layer overrides an earlier one."""
    result: Layer = {}
    for layer in layers:
        for holder, changes in layer.items():
            result[holder] = result.get(holder, {}) | changes
    return result


def values_in(layer: Layer) -> list[Any]:
    """The objects that the layer puts into modules, classes and containers."""
    kept = (changes for holder, changes in layer.items() if holder.holds_objects)
    return [value for changes in kept for value in changes.values()]


def without(layer: Layer, other: Layer) -> Layer:
    """The changes of `layer` to the keys that `other` leaves alone."""
    return {
        holder: {key: value for key, value in changes.items() if key not in other.get(holder, ())}
        for holder, changes in layer.items()
    }


def snapshot(holders: Iterable[Holder]) -> dict[Holder, Values]:
    return {holder: holder.read() for holder in holders}


class State:
    def __init__(self) -> None:
        # The libraries' holders are restored first and changed last, so that the user's objects
        # are handled with PyTorch as it was imported.
        self.library_holders: list[Holder] = []
        self.object_holders: list[Holder] = []
        self.entered: dict[Holder, Values] = {}  # what `enter` assigned

    def holders(self) -> list[Holder]:
        return self.library_holders + self.object_holders

    def enter(self, layer: Layer) -> None:
        for holder in reversed(self.holders()):
            if changes := layer.get(holder):
                holder.assign(changed(holder.base, changes))
                self.entered[holder] = holder.read()

    def apply(self, layer: Layer) -> None:
        """Makes the changes as if the running code had made them."""
        for holder in reversed(self.holders()):
            if changes := layer.get(holder):
                holder.assign(changed(holder.read(), changes))

    def leave(self) -> Layer:
        layer: Layer = {}
        for holder in self.holders():
            if changes := self.users_changes(holder, self.entered.get(holder, holder.base)):
                layer[holder] = changes
            if changes or holder in self.entered:
                holder.assign(holder.base)
        self.entered = {}
        return layer

    def users_changes(self, holder: Holder, before: Values) -> Values:
        """The other changes since `before` become permanent."""
        changes = holder.changes_since(before)
        librarys = {
            key: changes.pop(key)
            for key, new in list(changes.items())
            if holder.is_librarys_change(key, before.get(key, MISSING), new)
        }
        self.make_permanent(holder, librarys)
        return changes

    def make_permanent(self, holder: Holder, changes: Values) -> None:
        if changes:
            holder.base = changed(holder.base, changes)
            if holder in self.entered:
                self.entered[holder] = changed(self.entered[holder], changes)
