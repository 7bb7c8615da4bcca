"""Ports for servers that cannot be handed a socket."""

import socket


def reserved_port():
    """Bound but not listening: a service can listen there, and no other test is given the port meanwhile."""
    place = socket.socket()
    place.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    place.bind(("127.0.0.1", 0))
    return place
