"""Keeping passwords, keys and tokens out of the text that goes into a store."""

import re
from typing import Any

HIDDEN = "(hidden)"

_NAME = (
    r"((api|access|account|private|secret)[-_]?key([-_]?id)?"
    r"|authorization|passw(or)?d|secret|token)"
)
_IS_SECRET = re.compile(f"{_NAME}$", re.IGNORECASE)
_HOLDS_SECRETS = re.compile(r"(credentials?|storage_options|^auth)$", re.IGNORECASE)
_WORD_OF_A_TOKENIZER = re.compile(r"(bos|cls|eos|mask|oov|pad|sep|unk)_token$")
_NAMED = rf"{_NAME}['\"]? ?[:=] ?"
# Each pattern's first group stays, and what follows it goes.
_IN_TEXT = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?<!abfs)(?<!abfss)(://)[^\s/]+(?=@)",  # Azure puts a container's name there.
        r"((signature|[?&]key|[?&]sig)=)[^\s&'\"]+",
        rf"({_NAMED}b?')[^']*",
        rf"({_NAMED}b?\")[^\"]*",
        rf"({_NAMED})(?!b?['\"]|\(hidden)((Basic|Bearer|Token) )?[^\s&'\",;)]+",
        r"(\bBearer )[\w.~+/=-]{8,}",
    )
]


def is_secret(parameter: str, value: Any) -> bool:
    """None counts as a key, so that one can move between a parameter and the environment."""
    if value is None or isinstance(value, str | bytes):
        named = _IS_SECRET.search(parameter) and not _WORD_OF_A_TOKENIZER.search(parameter)
        return bool(named or _HOLDS_SECRETS.search(parameter))
    return not isinstance(value, int | float) and bool(_HOLDS_SECRETS.search(parameter))


def without_secrets(text: str) -> str:
    """The text without logins in addresses, bearer tokens and values of secret names."""
    for pattern in _IN_TEXT:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text
