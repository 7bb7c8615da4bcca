"""Where outbound calls may go."""

import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

# Cloud metadata services that are not on a link-local address.
_METADATA = frozenset(map(ipaddress.ip_address, ("fd00:ec2::254", "fd20:ce::254", "100.100.100.200")))
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_refused(address: str) -> bool:
    """Whether calls to it are forbidden. Private and loopback addresses are not: destinations are often internal."""
    ip = _reached(address)
    return ip.is_link_local or ip.is_multicast or ip.is_unspecified or ip in _METADATA


def is_private(address: str) -> bool:
    """Whether it is anything but an address on the public internet."""
    ip = _reached(address)
    return not ip.is_global or ip.is_reserved or (isinstance(ip, ipaddress.IPv6Address) and ip.is_site_local)


def is_plainly_private(host: str) -> bool:
    """Whether a host is private, as far as can be told without a DNS look-up."""
    try:
        return is_private(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"


def _reached(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Parse an address, unwrapping any IPv4 one that is embedded in IPv6."""
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv4Address):
        return ip
    return ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip)


def origin(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def check_url(url: str) -> str:
    """Validate a URL when it is saved. A host name is checked again, by its addresses, at each call."""
    try:
        scheme, host, _ = origin(url)
    except ValueError:
        scheme = host = ""
    if scheme not in ("http", "https") or not host or not url.isprintable() or " " in url:
        raise ValueError("Give a URL that starts with http:// or https://, with a host and no spaces.")
    if any(mark in urlsplit(url).netloc for mark in "@{}"):
        raise ValueError("Put no credential or placeholder in the host. Credentials have fields of their own.")
    refused = False
    with suppress(ValueError):
        refused = is_refused(host)
    if refused:
        raise ValueError("Link-local, multicast and metadata addresses are refused. Give the service's own address.")
    return url
