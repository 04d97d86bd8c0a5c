"""Whole-number arithmetic in placeholders. Python's parser reads it, and nothing is run as code."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Mapping

from pipeline.experiment.values import Invalid

Calculate = Callable[[Mapping[str, str]], int]

_MOST_CHARACTERS = 200
_MOST_DIGITS = 30
_FORM = "Write ${{ axis }}, ${{ axis.field }}, or whole numbers with + - * / // % ** and brackets: ${{ 16 / ranks }}."
_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}


class Expression:
    """A hyphen belongs to a name where a known name has it. Anywhere else it is a minus."""

    def __init__(self, text: str, known: Iterable[str]) -> None:
        self.names: list[str] = []
        """Those that it uses, known or not."""
        self._known = {name for name in known if name in text}
        self._is_plain = len(text) <= _MOST_CHARACTERS and bool(re.fullmatch(r"[\w\s.()*/%+-]*", text))
        self._code = re.sub(r"[\w.-]+", lambda word: self._spell(word[0]), text) if self._is_plain else ""

    def _spell(self, word: str) -> str:
        operands = "|".join([*map(re.escape, sorted(self._known, key=len, reverse=True)), "[0-9]+"])
        tokens = re.findall(rf"(?:{operands})(?![\w.])|-", word)
        code = []
        for token in tokens if "".join(tokens) == word else [word]:
            if token not in self._known and re.fullmatch(r"[0-9.]+|-", token):
                code.append(re.sub(r"^0+(?=[0-9])", "", token))
            else:
                code.append(f"name{len(self.names)}")
                self.names.append(token)
        return " ".join(code)

    def compile(self) -> Calculate:
        """Both this and its result, which takes the text of each name, raise `Invalid`."""
        try:
            return self._compile(ast.parse(self._code.strip(), mode="eval").body)
        except SyntaxError:
            raise Invalid("is not a placeholder", _FORM) from None

    def _compile(self, node: ast.expr) -> Calculate:
        match node:
            case ast.Constant(int(number)):
                return lambda texts: _bounded(number)
            case ast.Name(spelt):
                name = self.names[int(spelt.removeprefix("name"))]
                return lambda texts: _number(name, texts[name])
            case ast.UnaryOp(ast.USub(), operand):
                return self._compile(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
            case ast.BinOp(left, sign, right):
                first, second = self._compile(left), self._compile(right)
                return lambda texts: _apply(sign, first(texts), second(texts))
        raise SyntaxError


def _number(name: str, text: str) -> int:
    if not re.fullmatch(rf"[+-]?[0-9]{{1,{_MOST_DIGITS}}}", text):
        raise Invalid(f"{name} is not a whole number", "Write its values as plain digits, such as 1000000.")
    return int(text)


def _apply(sign: ast.operator, left: int, right: int) -> int:
    if isinstance(sign, ast.Div | ast.FloorDiv | ast.Mod) and not right:
        raise Invalid(f"{left} is divided by zero", "Change the values, or leave this case out with exclude.")
    if isinstance(sign, ast.Div) and left % right:
        fix = "Change the values, leave this case out with exclude, or write // to round down."
        raise Invalid(f"{left} / {right} leaves a remainder", fix)
    if isinstance(sign, ast.Pow) and not 0 <= right <= 100:
        raise Invalid(f"{right} is no exponent from 0 to 100", "Change the values.")
    return _bounded(_OPERATORS[type(sign)](left, right))


def _bounded(number: int) -> int:
    if abs(number) >= 10**_MOST_DIGITS:
        raise Invalid(f"a number has more than {_MOST_DIGITS} digits", "Change the values.")
    return number
