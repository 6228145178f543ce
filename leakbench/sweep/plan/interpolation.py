"""Resolve `${...}` in a setting's parameters, with arithmetic as `${calc:data.rows / 2}`."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from omegaconf import Container, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from leakbench._utils.errors import UsageError
from leakbench.trial.component import SEED_PLACEHOLDER

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}


def interpolate(params: dict[str, Any]) -> dict[str, Any]:
    """Resolve `${group.key}` across a setting's groups. `${seed}` stays for each trial to fill."""
    if not OmegaConf.has_resolver("calc"):
        OmegaConf.register_new_resolver("calc", _calculate)
    try:
        config = OmegaConf.create(params | {"seed": "\\" + SEED_PLACEHOLDER})
        resolved: Any = OmegaConf.to_container(config, resolve=True)
    except OmegaConfBaseException as error:
        cause = str(error).splitlines()[0].rpartition("while resolving interpolation: ")[2]
        cause = "a parameter refers to itself" if "recursion" in cause.lower() else cause
        hint = ". For arithmetic, write ${calc:data.rows / 2}" * cause.endswith("type eval")
        raise UsageError(f"Cannot resolve a ${{...}}: {cause}{hint}") from error
    return {group: resolved[group] for group in params}


def _calculate(formula: object, *, _root_: Container) -> float:
    """In floats, which cannot grow without bound. A whole result is an integer."""

    def value(node: ast.expr) -> float:
        if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            return float(_OPERATORS[type(node.op)](value(node.left), value(node.right)))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            return -value(node.operand)
        found = node.value if isinstance(node, ast.Constant) else None
        if isinstance(node, ast.Attribute):
            found = OmegaConf.select(_root_, ast.unparse(node))
        if not isinstance(found, int | float):
            raise ValueError(f"{ast.unparse(node)} is neither a number nor a numeric parameter")
        return float(found)

    result = float(f"{value(ast.parse(str(formula).strip(), mode='eval').body):.15g}")
    return int(result) if result.is_integer() else result
