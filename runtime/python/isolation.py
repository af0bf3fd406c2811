"""Decides whose changes to the interpreter each expression sees.

| code in      | sees the changes of                                                    |
| a variant    | importing its source, then `setup`, then the variant's own calls       |
| `setup`      | importing its source, without patches and lower precision; its own     |
| a reference  | the same as `setup`, then its own, and always runs in full precision   |

What calls change, `setup`'s included, lasts until the end of the point.
"""

from __future__ import annotations

from imports import Imports
from libraries import Libraries, Names, without_patches
from settings import Settings
from shared_memory import SharedMemory
from state import Layer, State, merged, values_in, without
from user_objects import Found, ObjectSearch, make_users_caches_unbounded


class Party:
    """A variant, a reference or `setup`, with all its steps."""

    def __init__(self, role: str) -> None:
        self.role = role
        self.changes: Layer = {}


class Isolation:
    def __init__(self, names: Names, on_gpu: bool) -> None:
        make_users_caches_unbounded()
        self.state = State()
        self.settings = Settings(on_gpu)
        self.state.library_holders += self.settings.holders
        self.libraries = Libraries(self.state, names)
        self.imports = Imports(self.state, self.libraries, self.adopt)
        self.search = ObjectSearch(names)
        self.memory = SharedMemory()
        self.imported = Found()  # the objects that imports made
        self.prepared = Found()  # the objects that `setup` made
        self.has_new_arrays = False  # whether `memory` has yet to be told of those
        self.buffers: list[range] = []  # the addresses of the point's buffers
        self.setup = Party("setup")
        self.parties: dict[tuple[str, int], Party] = {}
        self.current: tuple[Party, Layer] | None = None  # with the changes of its source

    def party(self, role: str, owner: int) -> Party:
        return (
            self.setup if role == "setup" else self.parties.setdefault((role, owner), Party(role))
        )

    def adopt(self, *roots: object) -> None:
        """Everyone starts from the present state of these objects, which an import has made."""
        self.search.search(roots, self.imported, besides=self.prepared)
        self.list_holders()

    def list_holders(self) -> None:
        self.state.object_holders = [
            *self.imported.holders.values(),
            *self.prepared.holders.values(),
        ]
        self.has_new_arrays = True

    def is_in_force(self, party: Party, source: Layer) -> bool:
        return self.current is not None and self.current[0] is party and self.current[1] is source

    def enter(self, party: Party, source: Layer, is_captured: bool) -> None:
        """The changes stay in force until `leave`, so that a loop of calls pays only once."""
        if self.is_in_force(party, source):
            return
        self.leave()
        if not is_captured:
            self.load_memory(party)
        layers = [source, party.changes]
        if party.role != "variant":
            layers[0] = self.settings.for_helpers(without_patches(source))
        if party is not self.setup:
            # The party's folder may have other modules of the names that `setup` imported.
            layers.insert(1, self.setup.changes | {self.imports.private_modules: {}})
        if party.role == "reference":
            layers.append(self.settings.full_precision())
        self.current = party, source
        self.state.enter(merged(*layers))

    def leave(self) -> None:
        if self.current is None:
            return
        party, self.current = self.current[0], None
        changes = self.state.leave()
        party.changes = merged(party.changes, changes)
        if party is self.setup:
            self.share_prepared_objects()
            live = set(self.state.holders())
            for each in self.parties.values():  # what `setup` has made anew replaces their own
                each.changes = {
                    h: c for h, c in without(each.changes, changes).items() if h in live
                }

    def share_prepared_objects(self) -> None:
        """Takes the objects that `setup` now holds, and lets go of those of its earlier runs."""
        earlier, self.prepared = self.prepared, Found()
        for holder in earlier.holders.values():
            if changes := self.setup.changes.pop(holder, None):
                self.state.make_permanent(holder, changes)
                holder.assign(holder.base)
        self.search.search(values_in(self.setup.changes), self.prepared, besides=self.imported)
        for key in self.prepared.holders.keys() & earlier.holders.keys():
            self.prepared.holders[key] = earlier.holders[key]  # the variants' changes refer to it
        self.list_holders()

    def load_memory(self, party: Party) -> None:
        if self.has_new_arrays:
            self.save_memory()
        self.memory.load(party, for_all=party is self.setup)

    def save_memory(self) -> None:
        self.memory.save()
        if self.has_new_arrays:
            self.has_new_arrays = False
            self.memory.track(self.imported.arrays + self.prepared.arrays, self.buffers)

    def end_point(self) -> None:
        self.leave()
        self.memory.reset()
        self.setup, self.parties, self.prepared = Party("setup"), {}, Found()
        self.list_holders()
        self.save_memory()
        self.buffers = []
        self.state.leave()  # freeing a party's objects may have closed a context that it left open
