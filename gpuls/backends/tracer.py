"""Records the straight-line arithmetic of a formula, and prints it as Python or as CUDA C++."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

Node = tuple[Any, ...]
"""An operation's name, then the numbers of its operands, or else what identifies a leaf."""

# name: (Python, C++, gives a truth value)
OPERATIONS: dict[str, tuple[str, str, bool]] = {
    "add": ("{0} + {1}", "{0} + {1}", False),
    "subtract": ("{0} - {1}", "{0} - {1}", False),
    "multiply": ("{0} * {1}", "{0} * {1}", False),
    "divide": ("{0} / {1}", "{0} / {1}", False),
    "negative": ("-{0}", "-{0}", False),
    "absolute": ("abs({0})", "fabs({0})", False),
    "sqrt": ("np.sqrt({0})", "sqrt({0})", False),
    "rsqrt": ("rsqrt({0})", "rsqrt({0})", False),
    "floor": ("np.floor({0})", "floor({0})", False),
    "exp": ("np.exp({0})", "exp({0})", False),
    "log": ("np.log({0})", "log({0})", False),
    "arctan": ("np.arctan({0})", "atan({0})", False),
    "minimum": ("select({0} < {1}, {0}, {1})", "fmin({0}, {1})", False),
    "maximum": ("select({0} > {1}, {0}, {1})", "fmax({0}, {1})", False),
    "where": ("select({0}, {1}, {2})", "{0} ? {1} : {2}", False),
    "less": ("{0} < {1}", "{0} < {1}", True),
    "less_equal": ("{0} <= {1}", "{0} <= {1}", True),
    "greater": ("{0} > {1}", "{0} > {1}", True),
    "greater_equal": ("{0} >= {1}", "{0} >= {1}", True),
    "equal": ("{0} == {1}", "{0} == {1}", True),
    "not_equal": ("{0} != {1}", "{0} != {1}", True),
    "bitwise_and": ("{0} & {1}", "{0} && {1}", True),
    "bitwise_or": ("{0} | {1}", "{0} || {1}", True),
    "invert": ("not {0}", "!{0}", True),
}


class Symbol(NDArrayOperatorsMixin):
    """Stands in for one number per sample."""

    def __init__(self, trace: "Trace", number: int) -> None:
        self.trace = trace
        self.number = number

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.__name__ not in OPERATIONS:
            raise TypeError(f"a formula cannot use np.{ufunc.__name__} in place or at all")
        return self.trace.operation(ufunc.__name__, inputs)

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        if function is not np.where:
            raise TypeError(f"a formula cannot use np.{function.__name__}")
        return self.trace.operation("where", inputs)

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on a sample's value; use np.where")


class Trace:
    """Nodes in the order of evaluation. An expression that recurs is recorded once."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._numbers: dict[Node, int] = {}

    def record(self, *node: Any) -> Symbol:
        if node not in self._numbers:
            self._numbers[node] = len(self.nodes)
            self.nodes.append(node)
        return Symbol(self, self._numbers[node])

    def number(self, value: Any) -> int:
        if isinstance(value, Symbol):
            return value.number
        if isinstance(value, bool | np.bool_):
            return self.operation("greater", [float(value), 0]).number
        return self.record("constant", float(value)).number

    def operation(self, name: str, inputs: Sequence[Any]) -> Symbol:
        operands = [self.number(value) for value in inputs]
        first, last = self.nodes[operands[0]], self.nodes[operands[-1]]
        if name == "divide" and first == ("constant", 1.0) and last[0] == "sqrt":
            return self.record("rsqrt", last[1])
        return self.record(name, *operands)

    def needed(self, results: Iterable[int]) -> list[int]:
        """The nodes that `results` depend on, in order."""
        wanted = set(results)
        for number in range(len(self.nodes) - 1, -1, -1):
            name, *operands = self.nodes[number]
            if number in wanted and name in OPERATIONS:
                wanted.update(operands)
            elif number in wanted and name == "lookup":
                wanted.add(operands[1])
        return sorted(wanted)

    def python(self, results: Iterable[int], leaf: Callable[[Node], str]) -> list[str]:
        """Statements that leave node `n` in `vn`; `leaf` prints whatever reads memory."""
        return [f"v{n} = {self._expression(n, 0, leaf)}" for n in self.needed(results)]

    def cpp(self, results: Iterable[int], leaf: Callable[[Node], str]) -> list[str]:
        types = {n: "bool" if self._is_truth(n) else "real" for n in self.needed(results)}
        return [f"const {kind} v{n} = {self._expression(n, 1, leaf)};" for n, kind in types.items()]

    def _is_truth(self, number: int) -> bool:
        name = self.nodes[number][0]
        return OPERATIONS[name][2] if name in OPERATIONS else name == "inside"

    def _expression(self, number: int, language: int, leaf: Callable[[Node], str]) -> str:
        name, *operands = node = self.nodes[number]
        if name == "constant":
            # Typed, or else one literal would turn the whole formula into float64.
            return f"real({repr(operands[0]).replace('inf', ('np.inf', 'infinity()')[language])})"
        if name in OPERATIONS:
            return str(OPERATIONS[name][language]).format(*(f"v{n}" for n in operands))
        return leaf(node)
