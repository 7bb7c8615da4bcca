"""Unmistakable credentials. The patterns are narrow on purpose: a false alarm would refuse honest work."""

import re
from typing import Any

from core.rules import jsontext

MASK = "[credential removed]"

_CREDENTIAL = re.compile(
    r"""
    -----BEGIN\ [A-Z0-9\ ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----.*?(?:-----END\ [A-Z0-9\ ]{0,50}-----|\Z)
    | (?<![A-Za-z0-9_-])(?:
        [sr]k_(?:live|test)_[A-Za-z0-9]{16,}                    # Stripe
        | whsec_[A-Za-z0-9+/=]{24,}                             # a webhook's signing secret
        | sk-(?:ant|proj|svcacct|admin)-[A-Za-z0-9_-]{20,}      # Anthropic, OpenAI
        | sk-[A-Za-z0-9]{32,}
        | gh[pousr]_[A-Za-z0-9]{36,} | github_pat_\w{40,}       # GitHub
        | glpat-[A-Za-z0-9_-]{20,}                              # GitLab
        | xox[abprs]-[A-Za-z0-9-]{20,}                          # Slack
        | (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])              # AWS
        | AIza[A-Za-z0-9_-]{35}                                 # Google
        | ck_[0-9a-f]{32,}                                      # Casekeep
    )
    """,
    re.VERBOSE | re.DOTALL,
)
# Nearly all text holds none of these, and looking for them is far quicker than running the pattern.
_SIGNS = ("PRIVATE KEY", "k_", "whsec_", "sk-", "gh", "github_pat_", "glpat-", "xox", "AKIA", "ASIA", "AIza")


def found_in(value: Any) -> list[str]:
    """The dotted paths of the fields that hold a credential."""
    return mask(value)[1]


def mask(value: Any) -> tuple[Any, list[str]]:
    """`value` without its credentials, and where they were."""
    text = jsontext.dumps(value)
    if not any(sign in text for sign in _SIGNS):
        return value, []
    paths: list[str] = []
    return _mask(value, (), paths), paths


def _mask(value: Any, path: tuple[str, ...], paths: list[str]) -> Any:
    if isinstance(value, dict):
        renamed = ((_mask(key, path, paths), item) for key, item in value.items())
        return {key: _mask(item, (*path, key), paths) for key, item in renamed}
    if isinstance(value, list):
        return [_mask(item, (*path, str(index)), paths) for index, item in enumerate(value)]
    if isinstance(value, str):
        value, count = _CREDENTIAL.subn(MASK, value)
        if count:
            paths.append(".".join(path))
    return value
