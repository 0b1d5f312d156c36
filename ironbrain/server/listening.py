import socket

from django.core.management import CommandError


def free_address(host: str, port: int) -> str:
    """The IP address to listen on. granian sets SO_REUSEPORT, and would silently share a port that is in use."""
    if not 0 < port < 65536:
        raise CommandError(f"A port is a number from 1 to 65535, not {port}.")
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise CommandError(f"Cannot listen on {host}, port {port}: {error.strerror}") from error
    return str(address[0])
