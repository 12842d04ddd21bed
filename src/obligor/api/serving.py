"""``obligor serve``."""

import ipaddress
import os
import socket
from pathlib import Path
from typing import Unpack

from obligor.api.scoring import load
from obligor.base.errors import InputError, require_extra
from obligor.base.progress import notice
from obligor.base.settings.file import resolve
from obligor.base.settings.keywords import ServiceOptions
from obligor.base.settings.option import lists_options
from obligor.base.settings.scoring import ServiceSettings
from obligor.scoring.model_file import digest

TOKEN_VARIABLE = "OBLIGOR_TOKEN"


@lists_options
def serve(model: str | Path, **options: Unpack[ServiceOptions]) -> None:
    """Serve a model over HTTP until interrupted.

    Parameters
    ----------
    **options
        ``host`` and ``port``. Any host but loopback needs a token in ``OBLIGOR_TOKEN``.

    Examples
    --------
    >>> import obligor
    >>> obligor.serve("run/model.obligor", port=8000)  # doctest: +SKIP
    """
    settings = resolve(ServiceSettings, options)
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if token is None and not _is_loopback(settings.host):
        raise InputError(
            f"On {settings.host!r}, other machines could reach the service. "
            f"Set a secret token in the environment variable {TOKEN_VARIABLE} first."
        )
    for module in ("fastapi", "uvicorn"):
        require_extra(module, "serve", "The scoring service")
    import uvicorn
    from fastapi.middleware.trustedhost import TrustedHostMiddleware

    from obligor.scoring.service.app import create_app

    app = create_app(load(model), digest(Path(model).read_bytes()), token)
    ipv6 = ":" in settings.host
    host = f"[{settings.host}]" if ipv6 else settings.host
    if token is None:
        # A web page elsewhere could otherwise reach loopback under a name of its own.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[host, "localhost", "127.0.0.1"])
    try:
        family = socket.AF_INET6 if ipv6 else socket.AF_INET
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{settings.port}: {error.strerror}. Choose another --port."
        ) from None
    with listener:
        # Connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        notice("Serving on http://%s:%d. Press Ctrl-C to stop.", host, listener.getsockname()[1])
        uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning")).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
