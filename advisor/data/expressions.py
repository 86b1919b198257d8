"""The language of rules. Text is parsed into a tree, and the tree is walked here; none of it is ever run as code.

Every value is a number for each row: 1 for true, 0 for false, NaN for unknown.
"""

import ast
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from advisor.plugin import Array, Cells, label_key

MOST_CHARACTERS, _MOST_DEPTH = 1000, 60
_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)|(?P<word>[^\W\d][\w.]*)|`(?P<quoted>[^`]+)`"""
    r"""|(?P<text>'[^']*'|"[^"]*")|(?P<sign>[<>=!]=|<>|\*\*|[-+*/^<>=()\[\],≤≥≠]))"""
)
_SPELLINGS = {"=": "==", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "^": "**"}
_KEYWORDS = ("and", "or", "not", "in")
_ARITHMETIC = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
_ORDER = {ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal}
_FUNCTIONS: dict[str, Any] = {"ln": np.log, "log10": np.log10, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs}
_OF_SEVERAL: dict[str, Any] = {"min": np.minimum, "max": np.maximum}
_CALLABLE = [*_FUNCTIONS, *_OF_SEVERAL, "missing"]


class ExpressionError(ValueError):
    pass


class Expression:
    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise ExpressionError(f"it is longer than {MOST_CHARACTERS:,} characters")
        self.columns: list[str] = []
        self._texts: list[str] = []
        try:
            self._tree = ast.parse(" ".join(self._translated(text.strip())), mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            raise ExpressionError("it is not an expression such as `psa > 10 and stage = 'T3'`") from None
        # Walking it once on no rows finds whatever the language lacks.
        self(lambda name: Cells(name, np.empty(0), np.empty(0)), 0)

    def _translated(self, text: str) -> list[str]:
        """Tokens in Python's grammar. Columns and texts become numbered names, so none of the user's reaches it."""
        tokens, position = [], 0
        while position < len(text):
            if not (match := _TOKEN.match(text, position)):
                raise ExpressionError(f"'{text[position:].lstrip()[0]}' has no meaning here")
            position, word = match.end(), (match["word"] or "").lower()
            if word in _KEYWORDS:
                tokens.append(word)
            elif word and text[position:].lstrip().startswith("("):
                if word not in _CALLABLE:
                    raise ExpressionError(f"there is no function '{word}'; there are {', '.join(_CALLABLE)}")
                tokens.append(word)
            elif name := match["word"] or match["quoted"]:
                tokens.append(f"c{len(self.columns)}")
                self.columns.append(name)
            elif match["text"]:
                tokens.append(f"t{len(self._texts)}")
                self._texts.append(match["text"][1:-1])
            elif match["number"]:
                tokens.append(repr(min(float(match["number"]), 1e300)))
            else:
                tokens.append(_SPELLINGS.get(match["sign"], match["sign"]))
        return tokens

    def __call__(self, column: Callable[[str], Cells], rows: int) -> Array:
        def leaf(node: ast.expr) -> Cells | str | None:
            if not isinstance(node, ast.Name):
                return None
            return column(self.columns[int(node.id[1:])]) if node.id[0] == "c" else self._texts[int(node.id[1:])]

        def equal(left: ast.expr, right: ast.expr, depth: int) -> Array:
            sides = [leaf(left), leaf(right)]
            cells = next((side for side in sides if isinstance(side, Cells)), None)
            if cells and (text := next((side for side in sides if isinstance(side, str)), None)) is not None:
                return np.where(cells.keys() == "", np.nan, cells.keys() == label_key(text))
            if cells and isinstance(right, ast.Constant):  # a column of codes may hold other text too
                return np.where(cells.blank(), np.nan, cells.readable_numbers() == right.value)
            return _known(np.equal, value(left, depth), value(right, depth))

        def compared(left: ast.expr, sign: ast.cmpop, right: ast.expr, depth: int) -> Array:
            if type(sign) in _ORDER:
                return _known(_ORDER[type(sign)], value(left, depth), value(right, depth))
            options = [right]
            if isinstance(sign, ast.In | ast.NotIn):
                if not isinstance(right, ast.List | ast.Tuple) or not right.elts:
                    raise ExpressionError("`in` needs a list, such as ['T3a', 'T3b']")
                options = right.elts
            found = _any([equal(left, each, depth) for each in options])
            return 1 - found if isinstance(sign, ast.NotEq | ast.NotIn) else found

        def value(node: ast.expr, depth: int) -> Array:
            if (depth := depth + 1) > _MOST_DEPTH:
                raise ExpressionError(f"it has more than {_MOST_DEPTH} levels; split it over several rules")
            match node:
                case ast.Constant(float(number)):
                    return np.full(rows, number)
                case ast.Name() if isinstance(cells := leaf(node), Cells):
                    return cells.numbers()
                case ast.Name():
                    raise ExpressionError("text in quotes can only be compared with a column, by =, != or `in`")
                case ast.UnaryOp(ast.Not(), operand):
                    return 1 - _any([value(operand, depth)])
                case ast.UnaryOp(sign, operand):
                    return value(operand, depth) * (-1 if isinstance(sign, ast.USub) else 1)
                case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                    return _finite(_ARITHMETIC[type(sign)], value(left, depth), value(right, depth))
                case ast.BoolOp(sign, operands):
                    return (_any if isinstance(sign, ast.Or) else _all)([value(each, depth) for each in operands])
                case ast.Compare(left, signs, rights):
                    pairs = zip([left, *rights], signs, rights, strict=False)
                    return _all([compared(*pair, depth) for pair in pairs])
                case ast.Call(ast.Name("missing"), [operand], []) if isinstance(cells := leaf(operand), Cells):
                    numbers = np.count_nonzero(~np.isnan(cells.readable_numbers()))
                    return 1.0 * (cells.blank() if numbers else cells.keys() == "")
                case ast.Call(ast.Name(name), [operand], []) if name in _FUNCTIONS:
                    return _finite(_FUNCTIONS[name], value(operand, depth))
                case ast.Call(ast.Name(name), [_, _, *_] as operands, []) if name in _OF_SEVERAL:
                    return reduce(_OF_SEVERAL[name], (value(each, depth) for each in operands))
            raise ExpressionError("only arithmetic, comparisons, and, or, not, in and the listed functions are allowed")

        with np.errstate(all="ignore"):
            return value(self._tree, 0)


parsed = lru_cache(maxsize=1024)(Expression)


def _either(masks: Iterable[Array]) -> Array:
    return reduce(np.logical_or, masks)


def _known(operation: Any, *operands: Array) -> Array:
    return np.where(_either(map(np.isnan, operands)), np.nan, operation(*operands))


def _finite(operation: Any, *operands: Array) -> Array:
    """Dividing by zero, say, gives an unknown."""
    result = _known(operation, *operands)
    return np.where(np.abs(result) < 1e100, result, np.nan)


def _any(truths: list[Array]) -> Array:
    return np.where(
        _either(np.abs(each) > 0 for each in truths), 1.0, np.where(_either(map(np.isnan, truths)), np.nan, 0.0)
    )


def _all(truths: list[Array]) -> Array:
    return 1 - _any([1 - _any([each]) for each in truths])
