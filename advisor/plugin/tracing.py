"""Records what NumPy code does to a table, as ONNX operations. An export is thus made from `predict` itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from advisor.plugin.types import Array, Json

ROWS = 101
"""How many example rows are traced. It is a prime, so that the axis of rows can be told in any shape."""
_BOOL, _INTEGER, _DOUBLE = 9, 7, 11
_ARITHMETIC = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "matmul": "MatMul"}
_ARITHMETIC |= {"negative": "Neg", "absolute": "Abs", "exp": "Exp", "log": "Log", "sqrt": "Sqrt", "tanh": "Tanh"}
_ARITHMETIC |= {"greater": "Greater", "less": "Less", "greater_equal": "GreaterOrEqual", "less_equal": "LessOrEqual"}
_ARITHMETIC |= {"equal": "Equal", "isnan": "IsNaN"}
_LOGIC = {
    "invert": "Not",
    "bitwise_and": "And",
    "bitwise_or": "Or",
    "logical_not": "Not",
    "logical_and": "And",
    "logical_or": "Or",
}
_METHODS = ("sum", "mean", "max", "min", "std", "any", "all", "argmax", "clip", "cumsum", "reshape")


class UntraceableError(TypeError):
    """The code did something to a `Tensor` that an export cannot do."""


class Node(NamedTuple):
    operation: str
    inputs: tuple[str, ...]
    attributes: Json


@dataclass
class Graph:
    """Values by name, in the order of their making. Numbers are doubles, and what is computed twice is kept once."""

    nodes: dict[str, Node] = field(default_factory=dict)
    constants: dict[str, Array] = field(default_factory=dict)
    _known: dict[object, str] = field(default_factory=dict)

    def _name(self, key: object) -> str:
        return self._known.setdefault(key, f"advisor/{len(self._known)}")

    def constant(self, values: Array) -> str:
        name = self._name(
            (values.shape, values.dtype, repr(values.tolist()) if values.dtype == object else values.tobytes())
        )
        self.constants[name] = values.copy()
        return name

    def add(self, operation: str, *inputs: str, **attributes: Any) -> str:
        large = any(isinstance(each, np.ndarray) for each in attributes.values())
        name = self._name((operation, inputs, len(self._known) if large else repr(attributes)))
        self.nodes[name] = Node(operation, inputs, attributes)
        return name

    def behind(self, outputs: Sequence[str]) -> "Graph":
        """Only what these values need."""
        needed = set(outputs)
        for name, node in reversed(self.nodes.items()):
            needed |= set(node.inputs) if name in needed else set()
        nodes = {name: node for name, node in self.nodes.items() if name in needed}
        return Graph(nodes, {name: own for name, own in self.constants.items() if name in needed})


def _example(value: Any) -> Any:
    return value.example if isinstance(value, Tensor) else value


class Tensor(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands in for an array while a model is exported. `docs/plugin-api.md` lists what NumPy may do with it."""

    def __init__(self, graph: Graph, name: str, example: Array) -> None:
        self.graph, self.name, self.example = graph, name, example
        """Its value for `ROWS` imagined patients."""

    shape = property(lambda self: self.example.shape)
    ndim = property(lambda self: self.example.ndim)
    dtype = property(lambda self: self.example.dtype)

    def __len__(self) -> int:
        return len(self.example)

    def __array__(self, *_: object, **__: object) -> Array:
        raise UntraceableError("it turns its input into a plain array")

    def __bool__(self) -> bool:
        raise UntraceableError("it branches on a value")

    def named(self, value: Any, kind: int = _DOUBLE) -> str:
        """The name in the graph of a tensor or a constant, as doubles or as another of ONNX's types."""
        if not isinstance(value, Tensor):
            return self.graph.constant(np.asarray(value, {_BOOL: bool, _INTEGER: np.int64, _DOUBLE: float}[kind]))
        is_already = value.dtype == object or kind == (_BOOL if value.dtype == bool else _DOUBLE)
        return value.name if is_already else self.graph.add("Cast", value.name, to=kind)

    def apply(self, operation: str, example: Array, *inputs: str, **attributes: Any) -> Any:
        """The result of any ONNX operation on `named` values, which for the example rows is `example`."""
        # What is empty for every patient needs no computing.
        return (
            Tensor(self.graph, self.graph.add(operation, *inputs, **attributes), example) if example.size else example
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        with np.errstate(all="ignore"):
            example, name = getattr(ufunc, method)(*map(_example, inputs), **options), ufunc.__name__
            if method == "accumulate" and name == "minimum" and self.ndim == 2 and options.get("axis") in (1, -1):
                later = np.triu(np.full((self.shape[1],) * 2, np.inf), 1)
                result = (self[:, None] + later).min(axis=2)
            elif method != "__call__" or name not in {*_ARITHMETIC, *_LOGIC, *_COMPOSED}:
                raise UntraceableError(f"it uses {name}" + f".{method}" * (method != "__call__"))
            elif name in _COMPOSED:
                result = _COMPOSED[name](*inputs)
            elif not all(np.size(_example(each)) for each in inputs):
                result = example
            else:
                inputs = inputs if name == "matmul" else tuple(map(_for_any_rows, inputs))
                operands = (self.named(each, _BOOL if name in _LOGIC else _DOUBLE) for each in inputs)
                result = self.apply(_LOGIC.get(name) or _ARITHMETIC[name], example, *operands)
        if out and isinstance(out[0], Tensor):
            out[0].name, out[0].example = result.name, result.example
            return out[0]
        return result

    def __array_function__(self, function: Callable[..., Any], _: object, arguments: Any, options: Json) -> Any:
        name, out = function.__name__, options.pop("out", None)
        if name in ("count_nonzero", "shape", "ndim"):  # a check of the values, which the example stands for
            return function(self.example, **options)
        if name not in _METHODS and name not in _FUNCTIONS:
            raise UntraceableError(f"it uses numpy.{name}")
        result = (
            _FUNCTIONS[name](self, *arguments, **options)
            if name in _FUNCTIONS
            else getattr(Tensor, name)(*arguments, **options)
        )
        if isinstance(out, Tensor):
            out.name, out.example = result.name, result.example
        return result

    def __getitem__(self, key: Any) -> Any:
        keys = list(key) if isinstance(key, tuple) else [key]
        example, name, picked = self.example[key], self.name, self.example
        keys, axis = [each for each in keys if each is not None], 0
        for each in keys:
            if each is Ellipsis:
                axis += self.ndim - len(keys) + 1
                continue
            index = np.arange(picked.shape[axis])[each]
            if not np.array_equal(index, np.arange(picked.shape[axis])):
                name = self.graph.add("Gather", name, self.named(index, _INTEGER), axis=axis)
                picked = picked.take(index, axis)
            axis += np.ndim(index)
        return Tensor(self.graph, name, picked).reshape(example.shape) if example.size else example

    def __setitem__(self, where: "Tensor", value: float) -> None:
        changed: Any = np.where(where, value, self)
        self.name, self.example = changed.name, changed.example

    def reshape(self, *shape: Any) -> Any:
        if (example := self.example.reshape(*shape)).shape == self.shape:
            return self.copy()
        sizes = list(example.shape)
        sizes[next(at for at, size in enumerate(sizes) if size % ROWS == 0)] = -1
        return self.apply("Reshape", example, self.name, self.named(sizes, _INTEGER))

    def copy(self) -> "Tensor":
        return Tensor(self.graph, self.name, self.example)

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        return self != 0 if dtype is bool else Tensor(self.graph, self.named(self), self.example.astype(float))

    @property
    def T(self) -> Any:
        return self.apply("Transpose", self.example.T, self.name)

    def _reduced(self, operation: str, method: str, axis: int, keepdims: bool) -> Any:
        example = getattr(self.example, method)(axis=axis, keepdims=keepdims)
        return self.apply(operation, example, self.named(self), self.named([axis], _INTEGER), keepdims=int(keepdims))

    def sum(self, axis: int, keepdims: bool = False) -> Any:
        return self._reduced("ReduceSum", "sum", axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> Any:
        return self.astype(float)._reduced("ReduceMax", "max", axis, keepdims)

    def min(self, axis: int, keepdims: bool = False) -> Any:
        return -(-self).max(axis, keepdims)

    def mean(self, axis: int, keepdims: bool = False) -> Any:
        return self.sum(axis, keepdims) / self.shape[axis]

    def std(self, axis: int, ddof: int = 0) -> Any:
        return np.sqrt(np.square(self - self.mean(axis, True)).sum(axis) / (self.shape[axis] - ddof))

    def any(self, axis: int) -> Any:
        return self.sum(axis) > 0

    def all(self, axis: int) -> Any:
        return self.sum(axis) >= self.shape[axis]

    def argmax(self, axis: int) -> Any:
        example = self.example.argmax(axis)
        return self.apply(
            "Cast", example, self.graph.add("ArgMax", self.named(self), axis=axis, keepdims=0), to=_DOUBLE
        )

    def clip(self, low: Any, high: Any = None) -> Any:
        raised = np.maximum(self, low)
        return raised if high is None else np.minimum(raised, high)

    def cumsum(self, axis: int) -> Any:
        return _along_last_axis(self, np.cumsum, axis)

    def leaves(self, feature: Array, left: Array, threshold: Array, roots: Array) -> Any:
        """The node at which each row ends in each tree, as (rows, trees).

        A node whose `feature` is -1 is a leaf. From any other a row goes to `left`, or past the threshold to the next.
        """
        at, nodes, trees = np.tile(roots, (ROWS, 1)), [roots], [np.arange(len(roots))]
        while (inner := feature[nodes[-1]] >= 0).any():
            nodes.append((left[nodes[-1][inner], None] + [0, 1]).ravel())
            trees.append(trees[-1][inner].repeat(2))
            past = np.take_along_axis(self.example, np.maximum(feature[at], 0), 1) > threshold[at]
            at = np.where(feature[at] >= 0, left[at] + past, at)
        order = np.argsort(np.concatenate(trees), kind="stable")
        node, tree, local = np.concatenate(nodes)[order], np.concatenate(trees)[order], np.zeros(len(feature) + 1, int)
        local[node], is_leaf = np.arange(len(node)) - tree.searchsorted(tree), feature[node] < 0
        below = np.where(is_leaf, 0, left[node])
        lists = {
            "nodes_treeids": tree,
            "nodes_nodeids": local[node],
            "nodes_featureids": np.maximum(feature[node], 0),
            "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_truenodeids": local[below] * ~is_leaf,
            "nodes_falsenodeids": local[below + 1] * ~is_leaf,
            "target_treeids": tree[is_leaf],
            "target_nodeids": local[node[is_leaf]],
            "target_ids": tree[is_leaf],
            "target_weights": node[is_leaf] * 1.0,  # single precision holds a node's number exactly
        }
        attributes = {name: own.tolist() for name, own in lists.items()} | {"n_targets": len(roots)}
        found = self.graph.add("TreeEnsembleRegressor", self.name, nodes_values_as_tensor=threshold[node], **attributes)
        return self.apply("Cast", at, found, to=_DOUBLE)


def floats(values: Any) -> Array:
    """An estimator's output as an array of floats. A `Tensor` stays one."""
    return values.astype(float) if isinstance(values, Tensor) else np.asarray(values, dtype=float)


def lookup(table: Array, index: Any) -> Array:
    """`table[index]`, also where the index is a `Tensor`."""
    if not isinstance(index, Tensor):
        return table[index]
    source = index.graph.constant(table if table.dtype in (object, bool) else table.astype(float))
    return index.apply("Gather", table[index.example.astype(int)], source, index.named(index, _INTEGER), axis=0)


def _for_any_rows(value: Any) -> Any:
    """A constant that is the same in each example row, as one row, which then fits any number."""
    is_repeated = isinstance(value, np.ndarray) and value.shape[:1] == (ROWS,)
    return value[:1] if is_repeated and np.array_equal(value[1:], value[:-1], equal_nan=True) else value


def _where(own: Tensor, condition: Any, yes: Any, no: Any) -> Any:
    example = np.where(*map(_example, (condition, yes, no)))
    condition, yes, no = map(_for_any_rows, (condition, yes, no))
    chosen = own.apply("Where", example.astype(float), own.named(condition, _BOOL), own.named(yes), own.named(no))
    return chosen > 0 if example.dtype == bool else Tensor(own.graph, chosen.name, example) if example.size else example


def _concatenate(own: Tensor, parts: Sequence[Any], axis: int = 0) -> Any:
    example, parts = (
        np.concatenate(list(map(_example, parts)), axis),
        [each for each in parts if np.size(_example(each))],
    )
    if not all(
        isinstance(each, Tensor) for each in parts
    ):  # a constant, such as a column of ones, must grow with the rows
        zeros = np.isnan(own.reshape(ROWS, -1)[:, :1]) * 0.0
        parts = [each if isinstance(each, Tensor) else zeros + each[:1] for each in parts]
    if len(parts) == 1:
        return parts[0].copy()
    kind = _BOOL if example.dtype == bool else _DOUBLE
    return own.apply("Concat", example, *(own.named(each, kind) for each in parts), axis=axis)


def _along_last_axis(own: Tensor, function: Callable[..., Array], axis: int = -1, **options: Any) -> Any:
    """A function that is linear in each row, as a product."""
    if axis % own.ndim != own.ndim - 1:
        raise UntraceableError(f"it uses {function.__name__} along another axis than the last")
    offset = function(np.zeros(own.shape[-1]), axis=-1, **options)
    return own @ (function(np.eye(own.shape[-1]), axis=-1, **options) - offset) + offset


def _extreme(beats: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Runtimes differ in what Max and Min do with NaN."""

    def pick(first: Any, second: Any) -> Any:
        first, second = (first, second) if isinstance(first, Tensor) else (second, first)
        taken = beats(second, first) | np.isnan(second) if isinstance(second, Tensor) else beats(second, first)
        return np.where(taken, second, first)

    return pick


def _normal_cdf(x: Any) -> Any:
    """Within 7.5e-8 (Abramowitz and Stegun, 26.2.17)."""
    t = 1 / (1 + 0.2316419 * abs(x))
    series = t * (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = np.exp(-x * x / 2) / np.sqrt(2 * np.pi) * series
    return np.where(x < 0, tail, 1 - tail)


def _arctan(x: Any) -> Any:
    """Three halvings of the angle, and then its series."""
    for _ in range(3):
        x = x / (1 + np.sqrt(1 + x * x))
    total = 0.0
    for odd in range(15, 0, -2):
        total = 1 / odd - x * x * total
    return 8 * x * total


_COMPOSED: dict[str, Callable[..., Any]] = {
    "maximum": _extreme(np.greater),
    "minimum": _extreme(np.less),
    "square": lambda x: x * x,
    "positive": lambda x: x.copy(),
    "not_equal": lambda x, y: ~np.equal(x, y),
    "isfinite": lambda x: abs(x) < np.inf,
    "expm1": lambda x: np.exp(x) - 1,
    "log1p": lambda x: np.log(1 + x) + (x - ((1 + x) - 1)) / (1 + x),
    "log10": lambda x: np.log(x) / np.log(10),
    "logaddexp": lambda x, y: np.maximum(x, y) + np.log1p(np.exp(-abs(x - y))),
    "arcsinh": lambda x: np.where(x < 0, -1.0, 1.0) * np.log1p(abs(x) + x * x / (1 + np.sqrt(1 + x * x))),
    "arctan": _arctan,
    "expit": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
    "logit": lambda x: np.log(x / (1 - x)),
    "ndtr": _normal_cdf,
}
"""ONNX lacks these, or its runtime has them only in single precision."""
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": _where,
    "concatenate": _concatenate,
    "hstack": lambda own, parts: _concatenate(own, parts, 1),
    "column_stack": lambda own, parts: _concatenate(own, [each.reshape(ROWS, -1) for each in parts], 1),
    "stack": lambda own, parts: _concatenate(own, [each[None] for each in parts]),
    "dot": lambda own, first, second: first @ second,
    "diff": lambda own, values, **options: _along_last_axis(values, np.diff, **options),
}
