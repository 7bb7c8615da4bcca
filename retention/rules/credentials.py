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
        # AWS. A key's ID betrays the secret beside it, except in a presigned link, where it only names the signer.
        | (?<!AWSAccessKeyId=) (?:AKIA|ASIA)[A-Z0-9]{16} (?![A-Za-z0-9] | (?:\\?/|%(?:25)?2[Ff])[0-9]{8})
        | AIza[A-Za-z0-9_-]{35}                                 # Google
        | ck_[0-9a-f]{32,}                                      # Casekeep
    )
    """,
    re.VERBOSE | re.DOTALL,
)
# Nearly all text holds none of these, and looking for them is far quicker than running the pattern.
_SIGNS: tuple[str, ...] = ("PRIVATE KEY", "k_live_", "k_test_", "whsec_", "sk-", "glpat-", "xox", "AKIA", "ASIA")
_SIGNS += ("AIza", "github_pat_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "ck_")


def may_be_in(text: str) -> bool:
    """False if the value whose JSON this is holds none for sure."""
    return any(sign in text for sign in _SIGNS)


def found_in(value: Any) -> list[str]:
    """The dotted paths of the fields that hold a credential."""
    return mask(value)[1]


def mask(value: Any) -> tuple[Any, list[str]]:
    """`value` without its credentials, and where they were."""
    if not may_be_in(jsontext.dumps(value)):
        return value, []
    paths: list[str] = []
    return _mask(value, (), paths), paths


def _mask(value: Any, path: tuple[str, ...], paths: list[str]) -> Any:
    if isinstance(value, dict):
        renamed = ((_mask(key, path, paths), item) for key, item in value.items())
        return {key: _mask(item, (*path, key), paths) for key, item in renamed}
    if isinstance(value, list) and not jsontext.is_integer_list(value):
        return [_mask(item, (*path, str(index)), paths) for index, item in enumerate(value)]
    if isinstance(value, str) and not _names_a_signer(value, path):
        value, count = _CREDENTIAL.subn(MASK, value)
        if count:
            paths.append(".".join(path))
    return value


def _names_a_signer(value: str, path: tuple[str, ...]) -> bool:
    """A presigned upload has the fields of a presigned link, as an object."""
    return path[-1:] == ("AWSAccessKeyId",) and re.fullmatch("[A-Z0-9]{20}", value) is not None
