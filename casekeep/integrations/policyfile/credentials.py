"""Credentials in a policy file: masked on the way out, and kept or read from the environment on the way in."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from core.errors import Invalid
from core.rules import jsontext
from reconciliation.rules import masking
from reconciliation.rules.masking import MASK

# Whoever edits a file must not be able to have any other variable, such as the site's secret, sent to a host.
VARIABLE_PREFIX = "POLICY_SECRET_"
_VARIABLE = re.compile(r"\$\{([A-Z][A-Z0-9_]*)\}")
_CREDENTIAL_NAME = re.compile(rf"{masking.CREDENTIAL_WORD}$", re.IGNORECASE)
_AUTHORIZATION = re.compile(r"^((?:Bearer|Basic) )[^\s{]+$", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{[\w.-]+\}")
_URL = re.compile(r"(https?://)([^/?#@]*@)?([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_LONG_WORD = re.compile(rf"{_PLACEHOLDER.pattern}|[A-Za-z0-9_-]{{20,}}")
_ENTER_AGAIN = (
    "No stored credential can be kept here: there is none, or its address has changed. "
    f"Write ${{{VARIABLE_PREFIX}NAME}}, and set that environment variable."
)


def conceal(value: Any, secrets: list[str], path: tuple[str, ...] = ()) -> Any:
    """A connector's shown settings, also without what may be a credential in a URL's path or a request's body.

    A file travels further than the admin's pages do, so this masks whatever is in doubt.
    """
    if isinstance(value, dict):
        return {name: conceal(item, secrets, (*path, name)) for name, item in value.items()}
    if isinstance(value, list):
        return [conceal(item, secrets, path) for item in value]
    if value is None or isinstance(value, bool) or _PLACEHOLDER.fullmatch(str(value)):
        return value
    if "body" in path and any(map(_CREDENTIAL_NAME.search, path)):
        return MASK
    if isinstance(value, str) and (url := _URL.fullmatch(value)):
        scheme, user, host, rest = url.groups()
        return f"{scheme}{MASK + '@' if user else ''}{host}{_without_tokens(masking.mask_url(rest), secrets)}"
    return _without_tokens(value, secrets) if "body" in path and isinstance(value, str) else value


def _without_tokens(text: str, secrets: list[str]) -> str:
    text = masking.scrub(text, [secret for secret in secrets if not _PLACEHOLDER.search(secret)])
    text = _AUTHORIZATION.sub(rf"\1{MASK}", text)
    return _LONG_WORD.sub(lambda word: word[0] if re.fullmatch(r"{.*}|[a-z_-]+", word[0]) else MASK, text)


def restore(given: dict[str, Any], *, shown: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    """A connector's settings from a file, with the stored credentials that it masks or leaves out."""
    if given.get("type") != shown.get("type"):
        shown = stored = {}
    given = _with_masks(given, shown)
    if masking.same_hosts(given, stored):
        given = _with_stored(given, shown, stored)
    try:
        restored: dict[str, Any] = masking.unmask(given, stored, field="connector")
    except Invalid as invalid:
        raise Invalid(dict.fromkeys(invalid.errors, _ENTER_AGAIN)) from None
    if masked := [path for path, leaf in jsontext.leaves(restored, "connector") if MASK in str(leaf)]:
        raise Invalid(dict.fromkeys(masked, _ENTER_AGAIN))
    return restored


def _with_masks(given: dict[str, Any], shown: dict[str, Any]) -> dict[str, Any]:
    """Add a mask for each credential that is left out. Headers or a body, once given, are complete."""
    filled = dict(given)
    for name, value in shown.items():
        if name == "body":
            continue
        if value == MASK or name == "headers":
            filled.setdefault(name, value)
        elif isinstance(value, dict) and isinstance(given.get(name), dict):
            filled[name] = _with_masks(given[name], value)
    return filled


def _with_stored(given: Any, shown: Any, stored: Any) -> Any:
    if all(isinstance(each, dict) for each in (given, shown, stored)):
        return {name: _with_stored(item, shown.get(name), stored.get(name)) for name, item in given.items()}
    if all(isinstance(each, list) for each in (given, shown, stored)):
        return [*map(_with_stored, given, shown, stored), *given[len(shown) :]]
    return stored if isinstance(given, str) and MASK in given and given == shown and stored is not None else given


def expand(value: Any, environment: Mapping[str, str], used: dict[str, list[str]], path: str) -> Any:
    """`value` with each `${VARIABLE}` filled in. What was put at each path is added to `used`."""
    if isinstance(value, dict):
        return {name: expand(item, environment, used, f"{path}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [expand(item, environment, used, f"{path}.{index}") for index, item in enumerate(value)]

    def fill(variable: re.Match[str]) -> str:
        if not variable[1].startswith(VARIABLE_PREFIX):
            raise Invalid({path: f"Only variables whose names start with {VARIABLE_PREFIX} are read. Rename this one."})
        if not (secret := environment.get(variable[1])):
            raise Invalid(
                {path: f"Set the environment variable {variable[1]}, or write '{MASK}' to keep the stored one."}
            )
        used.setdefault(path, []).append(secret)
        return quote(secret, safe="") if _URL.match(value) else secret

    return _VARIABLE.sub(fill, value) if isinstance(value, str) else value


def require_masked(shown: dict[str, Any], used: dict[str, list[str]]) -> None:
    """Refuse a secret from the environment that would be printed, or exported later."""
    for path, leaf in jsontext.leaves(shown):
        if any(secret.lower() in f"{leaf} {unquote(str(leaf))}".lower() for secret in used.get(path, ())):
            raise Invalid(
                {path: "This field is shown and exported. Put the secret in a credential's field or a header."}
            )
