"""What a model is given about a set of rows."""

from dataclasses import dataclass, replace

from advisor.plugin import Array, Arrays


@dataclass(frozen=True, eq=False)
class Blocks:
    """Named arrays of inputs, and where each row stands among the others. `take` slices them together."""

    arrays: Arrays
    """The `table` of features, whatever was read from files, and whatever has been extracted from those."""
    session: Array | None = None
    order: Array | None = None
    """A slice's position in its scan."""
    stack: Array | None = None
    """A number shared by the slices of one scan."""
    part: Array | None = None
    """Which of the models that `separate:` asks for is the row's."""

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def __or__(self, arrays: Arrays) -> "Blocks":
        return replace(self, arrays=self.arrays | arrays)

    @property
    def positions(self) -> Arrays:
        return {name: own for name, own in vars(self).items() if name != "arrays" and own is not None}

    def take(self, rows: Array | slice) -> "Blocks":
        arrays, positions = ({name: own[rows] for name, own in each.items()} for each in (self.arrays, self.positions))
        return Blocks(arrays, **positions)

    def only(self, names: set[str]) -> "Blocks":
        """The same rows with only the table and the arrays of these names."""
        return replace(self, arrays={name: own for name, own in self.arrays.items() if name in {"table", *names}})
