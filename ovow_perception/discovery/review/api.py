"""The page's requests, each one call to the folder."""

import threading
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from flask import Blueprint, Response, current_app, request

from ovow_bags.errors import OvowError
from .. import decisions
from ..export import export_coco
from ..folder import REMOVED, Folder, Missing
from ..records import Decision
from .learning import Learning

LARGEST_PAGE = 500


@dataclass
class _Decision:
    kind: Literal["name", "known", "background", "reopen", "remove", "split", "merge", "undo"]
    seen: int | None = None
    """The latest decision that the page knows of, or 0."""
    group: int = -1
    text: str = ""
    crops: list[int] = field(default_factory=list)
    groups: list[int] = field(default_factory=list)

    def save(self, folder: Folder) -> Decision:
        """Returns the decision that was made, or undone."""
        if self.seen is not None:
            meant = None if self.kind == "undo" else [self.group, *self.groups]
            decisions.refuse_outdated(folder, self.seen, meant)
        if self.kind == "undo":
            return decisions.undo(folder)
        {
            "name": lambda: decisions.name(folder, self.group, self.text),
            "known": lambda: decisions.add_to_known(folder, self.group, self.text),
            "background": lambda: decisions.background(folder, self.group),
            "reopen": lambda: decisions.reopen(folder, self.group),
            "remove": lambda: decisions.remove(folder, self.crops),
            "split": lambda: decisions.split(folder, self.crops),
            "merge": lambda: decisions.merge(folder, self.groups),
        }[self.kind]()
        return folder.history(1)[0]


def routes(folder: Folder, learning: Learning) -> Blueprint:
    api, deciding = Blueprint("review", __name__), threading.Lock()

    @api.get("/")
    def page() -> Response:
        return current_app.send_static_file("index.html")

    @api.get("/api/thumbnails")
    def thumbnails() -> Response:
        """JPEGs in base64. A request for each would take the browser several times as long."""
        return _json(folder.thumbnails(request.args.getlist("crop", int)[:LARGEST_PAGE]))

    @api.get("/frames/<int:id>.jpg")
    def picture(id: int) -> Response:
        return Response(folder.picture(id), mimetype="image/jpeg")

    @api.get("/api/overview")
    def overview() -> Response:
        last = next((decision._asdict() for decision in folder.history(1)), None)
        name = folder.path.resolve().name.encode(errors="replace").decode()
        classes = {"known": folder.classes.names, "named": folder.new_names()}
        return _json({"folder": name, "counts": folder.counts(), "last": last, **classes})

    @api.get("/api/groups")
    def groups() -> Response:
        return _json(folder.groups(*_page(), request.args.get("state")))

    @api.get("/api/groups/<int:id>")
    def group(id: int) -> Response:
        return _json(folder.group(id))

    @api.get("/api/groups/<int:id>/crops")
    def crops(id: int) -> Response:
        if not (page := folder.crops(id, *_page())) and id != REMOVED:
            raise Missing(f"group {id} has changed: another tab or a new drive has moved its crops")
        return _json(page)

    @api.post("/api/decisions")
    def decide() -> Response:
        try:
            decision = msgspec.json.decode(request.data, type=_Decision)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise OvowError(f"this is no decision: {error}") from None
        with deciding:
            return _json(decision.save(folder)._asdict())

    @api.post("/api/export")
    def export() -> Response:
        return _json({"path": str(export_coco(folder))})

    @api.route("/api/learning", methods=["GET", "POST"])
    def learn() -> Response:
        if request.method == "POST":
            learning.start()
        return _json(learning.report)

    return api


def _page() -> tuple[int, int]:
    offset, limit = request.args.get("offset", 0, int), request.args.get("limit", 50, int)
    if offset < 0 or not 0 < limit <= LARGEST_PAGE:
        raise OvowError(f"offset must not be negative, and limit must be from 1 to {LARGEST_PAGE}")
    return offset, limit


def _json(content: Any) -> Response:
    return Response(msgspec.json.encode(content), mimetype="application/json")
