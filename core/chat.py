"""Messages in the forms that Google Chat, Teams and Discord take.

Apprise knows each tool's addresses and composes its message. It never sends: the outbox does, within its own limits.
"""

import functools
import sys
from types import SimpleNamespace
from typing import Any, NoReturn
from urllib.parse import parse_qsl, urlencode, urlsplit

# Discord's limit, which is the lowest.
MAX_LENGTH = 2000
# Apprise takes other parameters as its own options, and some of those read files.
_TOOLS_OWN_PARAMETERS = frozenset({"key", "token", "sig", "api-version"})


class _Composed(Exception):
    """Carries the body of a post out of Apprise."""


def body_for(url: str, text: str | None) -> str | None:
    """What to post to `url` to say `text`, if it is the webhook of one of these tools."""
    if not text:
        return None
    parts = urlsplit(url)
    query = urlencode([pair for pair in parse_qsl(parts.query) if pair[0] in _TOOLS_OWN_PARAMETERS])
    for plugin, asset in _plugins():
        try:
            if options := plugin.parse_native_url(parts._replace(query=query, fragment="").geturl()):
                plugin(**options | {"asset": asset, "include_image": False, "avatar": False}).send(text[:MAX_LENGTH])
        except _Composed as composed:
            return str(composed)
        except TypeError:
            # Apprise's way to refuse an address that lacks a part. The tool's own answer then says which.
            return None
    return None


def _capture_post(url: str, *, data: str, **options: Any) -> NoReturn:
    raise _Composed(data)


@functools.cache
def _plugins() -> list[tuple[Any, Any]]:
    """Imported on first use, so that only a worker that posts notices holds them in memory."""
    from apprise import AppriseAsset
    from apprise.plugins.discord import NotifyDiscord
    from apprise.plugins.google_chat import NotifyGoogleChat
    from apprise.plugins.workflows import NotifyWorkflows

    plugins = [NotifyDiscord, NotifyGoogleChat, NotifyWorkflows]
    for plugin in plugins:
        # Apprise has no setting for its transport.
        transport = SimpleNamespace(post=_capture_post, RequestException=OSError)
        vars(sys.modules[plugin.__module__])["requests"] = transport
    return [(plugin, AppriseAsset(app_id="Casekeep")) for plugin in plugins]
