"""The names of functions: how symbols read, and which functions of several profiles are one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from hashlib import sha256

from pipeline.grouping import group_by
from pipeline.profile.model import NOT_SAMPLED, Function, Profile

_LONGEST_NAME = 60
# The compiler's copies and pieces of a function, and the versions of a library's symbol.
_SUFFIX = re.compile(r"(\.(isra|constprop|part|cold|lto_priv|llvm|localalias|__uniq)(\.\d+)*){1,9}$|@@?[A-Z_]+[\d.]*$")
_FORTRAN = re.compile(r"__(\w{1,200}?)_MOD_(\w+)|([a-z]\w{0,200}?)_mp_(\w+)_|_QM(\w{1,200}?)P([a-z]\w*)")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}$")
_RUST_ESCAPES = {"SP": "@", "BP": "*", "RF": "&", "LT": "<", "GT": ">", "LP": "(", "RP": ")", "C": ","}
_OPERATOR = re.compile(r"operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?| [\w: *&]+(?:\[\])?)")


def from_symbol(symbol: str, module: str, file: str = "") -> Function:
    signature = demangle(symbol)
    name = short_name(signature)
    return Function(name, module, file, "" if signature == name else signature)


@cache
def demangle(symbol: str) -> str:
    # These patterns take a name's length squared, and what they look for is short.
    symbol, stub, _ = (symbol[:-200] + _SUFFIX.sub("", symbol[-200:])).partition("@plt")
    if symbol.startswith(("_Z", "_R")):
        import pycxxfilt

        try:
            symbol = pycxxfilt.demangle(symbol) or symbol
        except ValueError:
            return symbol + stub
        if _RUST_HASH.search(symbol):
            symbol = re.sub(r"\$(\w+)\$", _unescape_rust, re.sub(r"(^|::)_\$", r"\1$", symbol)).replace("..", "::")
    elif len(symbol) < 200 and (fortran := _FORTRAN.fullmatch(symbol)):
        symbol = "::".join(filter(None, fortran.groups()))
    return symbol + stub


def _unescape_rust(found: re.Match[str]) -> str:
    is_code = re.fullmatch(r"u[0-9a-f]{2}", found[1])
    return chr(int(found[1][1:], 16)) if is_code else _RUST_ESCAPES.get(found[1], found[0])


@cache
def short_name(signature: str) -> str:
    """Without the return type, the parameters and Rust's hash, and without a template's arguments if they are long."""
    name = _split(signature)[0]
    return name if len(name) <= _LONGEST_NAME else _without_arguments(name, "<...>")


def _nesting(text: str) -> list[int]:
    """How many brackets are open at each character, counting the brackets themselves as outside."""
    depths, depth = [], 0
    for letter in _OPERATOR.sub(lambda found: "_" * len(found[0]), text).replace("->", "__"):
        depth -= letter in ")>]}"
        depths.append(depth)
        depth += letter in "(<[{"
    return depths


def _split(signature: str) -> tuple[str, str]:
    """The qualified name, and the parameters."""
    if signature.endswith("@plt"):
        name, parameters = _split(signature.removesuffix("@plt"))
        return f"{name}@plt", parameters
    signature = _RUST_HASH.sub("", signature).replace("(anonymous namespace)::", "")
    if not re.search(r"(?<!operator\()\)( const| volatile| &&?)*( \(\..*\))?$|operator\(\)\(\)", signature):
        return signature, ""
    signature = re.sub(r" \((\.[\w.]+)\)$", r"\1", signature)
    depths, close = _nesting(signature), signature.rindex(")")
    start = next((at for at in range(close, 0, -1) if signature[at] == "(" and not depths[at]), 0)
    if not start or signature[start - 1] in " .":
        return signature, ""
    # Only a template has its return type in front.
    plain = _OPERATOR.sub(lambda found: "_" * len(found[0]), signature)
    gaps = [
        at for at in range(start) if plain[at] == " " and not depths[at] and not plain.startswith("const::", at + 1)
    ]
    parameters, dot, piece = signature[start:].rpartition(").") if ")." in signature[close:] else ("", "", "")
    name = signature[gaps[-1] + 1 if gaps else 0 : start]
    return (f"{name}.{piece}", f"{parameters})") if dot else (name, signature[start:])


def _without_arguments(name: str, mark: str) -> str:
    """Rust's `<Type as Trait>::method` begins with a bracket, and keeps it."""
    kept = "".join(letter for letter, depth in zip(name, _nesting(name), strict=True) if not depth)
    return name if name.startswith("<") else kept.replace("<>", mark)


def _bare_name(function: Function) -> str:
    """What debug information calls a function that has no symbol of its own."""
    return _without_arguments(_split(function.signature or function.name)[0], "").rpartition("::")[2]


def unify(profiles: Sequence[Profile], modules: dict[str, str] | None = None) -> list[Profile]:
    """Gives each function one name in all of the profiles, and two functions never the same.

    `modules` names those that stand for another, such as two builds of one program.
    """
    if any(profile.format_1 for profile in profiles) and not all(profile.format_1 for profile in profiles):
        profiles = list(map(_like_format_1, profiles))
    sides = [profile.all_functions() | profile.function_metrics.keys() for profile in profiles]
    same = {one: _plain(one, modules or {}) for one in set[Function]().union(*sides)}
    # Two functions of one profile are never merged, so there is nothing to find if a profile has them all.
    for key in _LOOSER_KEYS if all(len(side) < len(same) for side in sides) else ():
        same = _merge(same, sides, key)
    named = _name_apart(set(same.values()))
    changes = {one: named[other] for one, other in same.items() if named[other] != one}
    return [one.renamed(changes) if changes.keys() & side else one for one, side in zip(profiles, sides, strict=True)]


def _like_format_1(profile: Profile) -> Profile:
    """Format 1 counted an inlined function towards the one that holds it."""
    copy = profile.with_frames(lambda frame: None if frame.inlined else frame)
    frames = list(copy.frames)
    unsampled = {at for stack, at in copy.call_stacks.items() if frames[stack[-1]].function == NOT_SAMPLED}
    for kind, values in copy.values.items():
        copy.values[kind] = {sample: weight for sample, weight in values.items() if sample.stack not in unsampled}
    return copy


def _plain(function: Function, modules: dict[str, str]) -> Function:
    name = short_name(function.signature) if function.signature else function.name
    return Function(name, modules.get(function.module, function.module), function.file, function.signature)


def _base(path: str) -> str:
    return path.rpartition("/")[2]


_LOOSER_KEYS: list[Callable[[Function], object]] = [
    # Another checkout outside the project, a build without debug information, or Rust's hash of another build.
    lambda one: (one.module, one.signature or one.name, _base(one.file)),
    lambda one: (one.module, one.signature or one.name),
    lambda one: (one.module, one.name, one.file),
    lambda one: (_base(one.module), one.name),
]


def _merge(
    same: dict[Function, Function], sides: list[set[Function]], key: Callable[[Function], object]
) -> dict[Function, Function]:
    """Functions with one key are one if no profile has two of them, and they can't be told apart by what they have."""
    alike = [set(group) for group in group_by(set(same.values()), key).values() if len(group) > 1]
    present = [{same[one] for one in side} for side in sides] if alike else []
    merged: dict[Function, Function] = {}
    for group in alike:
        if all(len(group & side) < 2 for side in present) and not _differ(group):
            merged |= dict.fromkeys(group, max(group, key=lambda one: (bool(one.signature), bool(one.file), one)))
    return {one: merged.get(other, other) for one, other in same.items()}


def _differ(group: set[Function]) -> bool:
    signatures = {_RUST_HASH.sub("", one.signature) for one in group if one.signature}
    files = {one.file for one in group if one.file}
    in_project = {file for file in files if not file.startswith("/")}
    return len(signatures) > 1 or len(in_project) > 1 or len(set(map(_base, files))) > 1


def join_inlined(functions: Iterable[Function]) -> dict[Function, Function]:
    """Debug information gives an inlined C++ or Fortran function of internal linkage only its bare name.

    It is the function of that name in its file, if there is just one.
    """
    named = (one for one in functions if one.file and one.name != "operator()")
    groups = group_by(named, lambda one: (one.module, one.file, _bare_name(one).rstrip("_")))
    joined = {}
    for group in groups.values():
        bare = [one for one in group if not one.signature and "::" not in one.name and not one.name.endswith("_")]
        if len(full := [one for one in group if one not in bare]) == 1 and len(bare) == 1:
            joined[bare[0]] = full[0]
    return joined


def _name_apart(functions: set[Function]) -> dict[Function, Function]:
    """Namesakes in one file get their parameters, or else all of their signature, or else a short hash of it."""
    groups = group_by(functions, lambda one: (one.module, one.name))
    named = {function: function for function in functions}
    for group in (group for group in groups.values() if group[1:] and len({one.signature for one in group}) > 1):
        signatures = {one.signature or one.name for one in group}
        for spell in _SPELLINGS:
            if len(set(map(spell, signatures))) == len(signatures) and max(map(len, map(spell, signatures))) < 160:
                break
        named |= {one: one._replace(name=spell(one.signature or one.name)) for one in group}
    return named


_SPELLINGS: list[Callable[[str], str]] = [
    lambda signature: short_name(signature) + _split(signature)[1],
    lambda signature: "".join(_split(signature)),
    lambda signature: f"{short_name(signature)} #{sha256(signature.encode()).hexdigest()[:4]}",
]


def display_names(functions: Iterable[Function], *, shows_module: bool = False) -> dict[Function, str]:
    """For places that show a name alone, or with its module: adds the file or the module that tells it from others."""
    functions = list(functions)
    names = Counter(one.name for one in functions)
    in_module = Counter((one.name, one.module) for one in functions)

    def place(function: Function) -> str:
        if in_module[function.name, function.module] > 1:
            return function.file
        return (
            function.module if not shows_module and (names[function.name] > 1 or function.name == "[unknown]") else ""
        )

    return {one: f"{one.name} ({place(one)})" if place(one) else one.name for one in functions}


def relative_to_project(file: str, projects: Iterable[str]) -> str:
    """`projects` are the folders that the program was built and started in. The deepest that holds the file counts."""
    inside = (file[len(folder) + 1 :] for folder in projects if file.startswith(f"{folder}/"))
    return min(inside, key=len, default=file)
