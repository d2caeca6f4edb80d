"""Keeping passwords, keys and tokens out of the text that goes into a store."""

import re

HIDDEN = "(hidden)"

_NAME = (
    r"(?<![a-z0-9])((api|access|account|private|secret)[-_]?key([-_]?id)?"
    r"|authorization|credentials?|passw(or)?d|secret|signature|storage_options|token)"
)
_IS_SECRET = re.compile(f"{_NAME}$", re.IGNORECASE)
# Each pattern's first group stays, and what follows it goes.
_IN_TEXT = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://)[^\s/@]+(?=@)",
        r"([?&](key|sig)=)[^\s&'\"]+",
        r"(\bBearer )[\w.~+/=-]{8,}",
        rf"({_NAME}(=['\"]?|['\"]: ['\"](?!Bearer )))[^\s&'\",;)]+",
    )
]


def names_a_secret(parameter: str) -> bool:
    return bool(_IS_SECRET.search(parameter))


def without_secrets(text: str) -> str:
    """The text without logins in addresses, bearer tokens and values of secret names."""
    for pattern in _IN_TEXT:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text
