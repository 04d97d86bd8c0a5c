"""What looks like a secret. The job's shell gets these same rules, so the patterns mean the same to Python and awk."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

_SECRET_NAME = (
    "(^|_)(TOKEN|SECRETS?|PASS|PASSPHRASE|CREDENTIALS?|CREDS|AUTH|AUTHORIZATION)[0-9]*(_|$)"
    "|(PASSWORD|PASSWD|SSHPASS|(API|ACCESS|SECRET|PRIVATE)KEY|(API|AUTH|ACCESS)TOKEN|_KEY|_PWD|_PAT)[0-9]*(_|$)"
)
_INNOCENT_NAME = (
    "_(FILE|PATH|DIR|SOCK|URL|URI|HOST|PORT|USER|USERNAME|NAME|ID|MODE|TYPE|METHOD|COUNT|SIZE|LEN|LENGTH|LIMIT|TTL)$"
    "|^(MAX|MIN|NUM|NO|USE|SKIP|ENABLE|DISABLE)_|^GPG_KEY$|^GIT_CONFIG_KEY_"
    "|(^|_)(SORT|ORDER|GROUP|JOIN|INDEX|SEARCH|LOOKUP|PARTITION|SHARD|PRIMARY|FOREIGN|CACHE|ROUTING|PUBLIC)_KEY$"
    "|(^|_)(BOS|EOS|PAD|UNK|SEP|MASK|STOP)_TOKEN$"
)
_INNOCENT_VALUE = (
    "^(true|false|none|null|auto|basic|enabled|disabled|required|optional|[0-9][0-9.]?[0-9.]?[0-9.]?[0-9.]?)$"
    "|^(~|[.][.]?)?/|^[a-z0-9_./-]+[.](pem|key|crt|json|txt|ya?ml|toml)$"
)
_BASE64 = "^[A-Za-z0-9+/]+$"
_DISTINCTIVE = "[A-Za-z][^A-Za-z0-9]*[0-9]|[0-9][^A-Za-z0-9]*[A-Za-z]"
_SHORTEST, _SHORTEST_DISTINCTIVE, _LONG = 4, 7, 16


class Form(NamedTuple):
    """A secret that is known by its looks: `body`, of at least `least` characters, between `lead` and `trail`."""

    name: str
    lead: str
    body: str
    least: int
    trail: str = ""


_PREFIXES = "gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk[-_](proj|ant|live|test)[-_]|pypi-AgE|AIza"
_FORMS = (
    Form("private-key", "", "-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([^-]|-[^-])*-----END [A-Z ]*-----", 1),
    Form("token", "[^A-Za-z0-9_-]", f"({_PREFIXES})[A-Za-z0-9_-]+", 16),
    Form("token", "[^A-Za-z0-9_-]", "(sk-|hf_|npm_)[A-Za-z0-9]+", 23),
    Form("token", "[^A-Za-z0-9_-]", "A[KS]IA[A-Z0-9]+", 20),
    Form("token", "[^A-Za-z0-9_-]", "eyJ[A-Za-z0-9_-]+[.]eyJ[A-Za-z0-9_.-]+", 20),
    Form("token", "([Bb]earer|[Aa]uthorization: *(Basic|[Tt]oken)) +", "[A-Za-z0-9._~+/=-]+", 6),
    Form("password", "://[^/:@ \n]*:", "[^/@ \n]+", 1, "@"),
    Form("password", "[ ='\"][A-Za-z0-9_.-]+:", "[^/:@ \n'\"=]+", 6, "@[A-Za-z0-9]"),
    Form("password", " (-u|--user)[ =]['\"]?[A-Za-z0-9_.@-]+:", "[^ \n'\";&|<>()]+", 6),
    Form("password", "([Pp]assword|[?&](access_)?token|[?&]api_?key)=", "[^ \n'\";&|<>()]+", 6),
)

_VALUE = (
    r"""(?:\$?'(?!\s)(?P<single>(?:'\\''|'"'"'|[^'])*)'|"(?!\s)(?P<double>(?:\\.|[^"\\])*)\""""
    r"""|(?P<bare>(?:\\.|[^\s'"\\;&|<>()`}])+))"""
)
_NAME = r"(?<![\w-])-{0,2}(?P<name>[A-Za-z_][\w-]{0,80})"
_OPTION = r"(?<![\w-])--?(?P<name>[\w-]{0,40}(?:password|passwd|passphrase|secret|token|(?:api|access)-?key))"
_DEFAULT = r"\$\{(?P<name>\w+):?[-=](?P<bare>[^}'\"\n]+)\}"
_LABELLED = rf"""{_NAME}(?:["']: *|: +|["']? = )"""
# As in `#define TOKEN "a"`, `char token[] = "a"`, `token: str = "a"` and `env["TOKEN"] = "a"`.
_LITERAL = (
    r"""\b(?P<name>[A-Za-z_]\w{2,80})(?:["']?\]|\[\w*\]|["']|: *[\w&']+| string)?(?:\s*(?::=|=|:)\s*| +)"""
    r"""[a-zA-Z]{0,2}(?P<quote>["'])(?P<value>(?:\\.|(?!(?P=quote))[^\\\n])+)(?P=quote)"""
)
_ASSIGNMENTS = _DEFAULT, rf"{_NAME}=", rf"{_OPTION} +(?!-)", r"-g?env (?P<name>\w+) +", _LABELLED


class Found(NamedTuple):
    """Where a secret stands in a text, and a name for a variable that could hold it."""

    start: int
    end: int
    name: str
    quoting: str = "bare"


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    name = variable_for(name)
    return bool(re.search(_SECRET_NAME, name)) and not re.search(_INNOCENT_NAME, name)


def is_secret(name: str, value: str) -> bool:
    """Judges by the name. Switches, small numbers and paths are no secrets, but 40 letters of base64 may be one."""
    is_innocent = re.search(_INNOCENT_VALUE, value.lower()) and not (len(value) == 40 and re.search(_BASE64, value))
    return is_secret_name(name) and len(value) >= _SHORTEST and not is_innocent


def is_distinctive(value: str) -> bool:
    """Whether the same text elsewhere is the same secret, and no ordinary word."""
    return len(value) >= _LONG or (len(value) >= _SHORTEST_DISTINCTIVE and bool(re.search(_DISTINCTIVE, value)))


def variable_for(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "_", name).upper()


def find_secrets(text: str) -> list[Found]:
    """The secrets come in order, and without overlap. Some may turn out to be code, such as `$OTHER`."""
    return without_overlap([*_assigned(text), *_by_form(text)])


def without_overlap(candidates: Iterable[Found]) -> list[Found]:
    found: list[Found] = []
    for one in sorted(candidates, key=lambda one: (one.start, -one.end)):
        if not found or one.start >= found[-1].end:
            found.append(one)
    return found


def _assigned(text: str) -> Iterator[Found]:
    for lead in _ASSIGNMENTS if re.search("[=:-]", text) else ():
        found_until = 0
        for start in re.finditer(lead, text):
            if start.end() < found_until or not is_secret_name(name := start["name"]):
                continue
            match = start if lead is _DEFAULT else re.compile(_VALUE, re.DOTALL).match(text, start.end())
            if not match or not (quoting := match.lastgroup) or not is_secret(name, value := match[quoting]):
                continue
            is_code = quoting != "single" and re.search(r"^\$|`|(?<![\\$])\$[\w{(]", value)
            # "token: missing" is a message.
            if not is_code and "${{" not in value and (lead is not _LABELLED or is_distinctive(value)):
                found_until = match.end(quoting) if quoting == "bare" else 0
                yield Found(*match.span(quoting), f"{name}_DEFAULT" if lead is _DEFAULT else name, quoting)


def _by_form(text: str) -> Iterator[Found]:
    for form in _FORMS if len(text) > _SHORTEST else ():
        for match in re.finditer(f"{form.lead}(?P<body>{form.body}){form.trail}", f" {text}"):
            if len(match["body"]) >= form.least and not match["body"].startswith("$"):
                yield Found(match.start("body") - 1, match.end("body") - 1, form.name)


@lru_cache(maxsize=16)
def mask(text: str, known: tuple[str, ...] = ()) -> str:
    """Stars in place of what looks secret and of the `known` values, so that columns stay where they are."""
    lines = {line.strip() for value in known for line in value.splitlines()}
    for line in sorted((line for line in lines if len(line) >= _SHORTEST), key=len, reverse=True):
        text = text.replace(line, "*" * len(line))
    spans = [(one.start, one.end) for one in find_secrets(text)]
    # A line of YAML may be broken, or one of the lines of a key.
    for label in re.finditer(rf"""{_NAME}["']?(?:: +|=(?=["']))(?!["' ]?\$)""", text):
        if is_secret(label["name"], text[label.end() : label.end() + 1000]):
            spans.append((label.end(), len(text)))
            break
    spans += (match.span(1) for match in re.finditer(r"^\s*([A-Za-z0-9+/=]{40,})\s*$", text))
    for start, end in spans:
        text = text[:start] + "*" * (end - start) + text[end:]
    return text


def mask_code(text: str) -> str:
    """Stars in place of the secrets in source code."""
    spans = [(one.start, one.end) for one in (*_assigned(text), *_by_form(text)) if not _is_expression(text, one)]
    literals = re.finditer(_LITERAL, text) if re.search("[\"']", text) else ()
    spans += (one.span("value") for one in literals if is_secret(_in_words(one["name"]), one["value"]))
    spans += (one.span() for one in re.finditer("[A-Za-z0-9+/]{60,}", text) if re.search(_DISTINCTIVE, one[0]))
    for start, end in spans:
        text = text[:start] + re.sub(".", "*", text[start:end]) + text[end:]
    return text


def _is_expression(text: str, found: Found) -> bool:
    """As in `connect(password=password)`. In a string, or if it looks random, the same is a secret."""
    before, value = text[text.rfind("\n", 0, found.start) + 1 : found.start], text[found.start : found.end]
    is_in_string = before.count('"') % 2 or before.count("'") % 2
    is_random = is_distinctive(value) and re.search(r"\d", value) and "[" not in value
    is_assigned = found.quoting == "bare" and before.endswith(("=", "= ", ": ")) and found.name != "private-key"
    return is_assigned and not is_in_string and not is_random


def _in_words(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name)


def short_hash(value: str) -> str:
    """Enough to notice a change, and too little to give away a secret. The survey hashes variables in the same way."""
    return sha256(value.encode(errors="replace")).hexdigest()[:4]


def awk_rules() -> str:
    rules: dict[str, object] = {
        "secret_name": _SECRET_NAME,
        "innocent_name": _INNOCENT_NAME,
        "innocent_value": _INNOCENT_VALUE,
        "base64": _BASE64,
        "distinctive": _DISTINCTIVE,
        "shortest": _SHORTEST,
        "shortest_distinctive": _SHORTEST_DISTINCTIVE,
        "long": _LONG,
    }
    for number, form in enumerate(_FORMS, 1):
        rules |= {f"{part}[{number}]": getattr(form, part) for part in ("lead", "body", "trail", "least")}
    return f"BEGIN {{ {'; '.join(f'{name} = {json.dumps(value)}' for name, value in rules.items())} }}"
