"""What looks like a secret that was typed into a file."""

import re

_NAME = r"(?:TOKEN|SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|(?:API|ACCESS|PRIVATE|LICEN[CS]E)[_-]?KEY|[_-]KEY\b)"
_KNOWN_FORMS = r"\b(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|AKIA[0-9A-Z]{16}|sk-[\w-]{20,}|xox[abp]-[\w-]{10,})"
_IN_ADDRESS = r"(?<=://)[^/\s:@]+:[^/\s@$]+(?=@)"

SECRET_NAME = re.compile(_NAME, re.IGNORECASE)
SECRET_VALUE = re.compile(f"{_KNOWN_FORMS}|{_IN_ADDRESS}")

_LEAD = rf"""({_NAME}[\w-]*["']?(?:: | ?= ?)|--[\w-]*{_NAME}[\w-]*\s+(?:- )?)"""
_ASSIGNMENT = re.compile(rf"""{_LEAD}(?!["']?\$)(?:"[^"\n]*"|'+[^'\n]*'+|\S+)""", re.IGNORECASE)


def redact(text: str) -> str:
    return SECRET_VALUE.sub("[removed]", _ASSIGNMENT.sub(r"\1[removed]", text))
