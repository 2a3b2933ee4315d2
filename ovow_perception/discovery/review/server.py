"""Listening on loopback, and keeping other web sites out. Whoever can reach the port is trusted."""

import logging
import re
import socket
from typing import Any

from flask import Flask, Response, abort, request
from waitress import create_server
from werkzeug.exceptions import HTTPException

from ovow_bags.errors import OvowError
from ..folder import DATABASE, START, Folder, Missing
from .api import routes
from .learning import Learning

HOST = "127.0.0.1"
LARGEST_BODY = 1 << 20
_HEADERS = {
    "Cache-Control": "no-store",  # another folder may be served at this address next
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def listen(folder: Folder, port: int, **options: Any) -> Any:
    """A server with `effective_port` and `run()`. `options` are those of the detector that learns."""
    for name in DATABASE, START:
        if not (folder.path / name).resolve().is_relative_to(folder.path.resolve()):
            raise OvowError(f"{folder.path / name} links to a file outside the folder")
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise OvowError(
            f"cannot listen on port {port}: choose another --port, or 0 for any. {error}"
        ) from None
    app = Flask(__name__)
    app.register_blueprint(routes(folder, Learning(folder, options)))
    app.before_request(_refuse_strangers)
    app.after_request(_with_headers)
    for kind in HTTPException, OvowError, OSError:
        app.register_error_handler(kind, _as_text)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page of pictures always queues
    return create_server(app, sockets=[listener], max_request_body_size=LARGEST_BODY)


def _refuse_strangers() -> None:
    """Any port will do, because a tunnel may change it."""
    host, headers = request.headers.get("Host", ""), request.headers
    if not re.fullmatch(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", host):
        abort(403, "open this page as localhost")
    foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and request.path != "/"
    if foreign or headers.get("Origin") not in (None, f"http://{host}"):
        abort(403, "other web sites may not use this server")
    if request.method == "POST" and not request.is_json:  # which no form can send
        abort(415, "the body must be JSON")


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _as_text(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return Response(error.description, error.code, mimetype="text/plain")
    status = 404 if isinstance(error, Missing) else 400 if isinstance(error, OvowError) else 500
    return Response(str(error).encode(errors="replace"), status, mimetype="text/plain")
