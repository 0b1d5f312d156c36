"""`ironbrain` with a resolver that knows only this machine. Examples name webhooks and models that do not exist."""

import socket

from ironbrain.__main__ import main

_resolve = socket.getaddrinfo


def only_loopback(host, *arguments, **options):
    if host not in ("localhost", "127.0.0.1", "::1", b"localhost", b"127.0.0.1"):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return _resolve(host, *arguments, **options)


if __name__ == "__main__":
    socket.getaddrinfo = only_loopback
    main()
