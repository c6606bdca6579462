"""The API over HTTP, written from docs/reference/http.md, so that the API's own tests run over it."""

import json
import ssl
import threading
from contextlib import ExitStack, suppress
from dataclasses import asdict, is_dataclass
from datetime import datetime
from functools import cache
from types import SimpleNamespace
from typing import Union, get_args, get_origin, get_type_hints
from urllib.parse import urlencode

import numpy as np
import urllib3
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from facewire import FacewireError, Reason, types
from facewire.api import Api
from facewire.api.events import Events
from facewire.rpc.flow_control import LiveSendWindow, SendWindow

_hints = cache(get_type_hints)


def decoded(kind, value):
    origin, parts = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin is Union:
        return decoded(parts[0], value)
    if kind is FacewireError:
        return FacewireError(Reason(value["reason"]), value["message"], **value.get("metadata", {}))
    if kind is datetime:
        return datetime.fromisoformat(value)
    if kind == types.Floats:
        return np.array(value, np.float32)
    if is_dataclass(kind) or hasattr(kind, "_asdict"):
        return kind(**{name: decoded(hint, value[name]) for name, hint in _hints(kind).items()})
    if origin in (list, tuple):
        return origin(decoded(parts[0], each) for each in value)
    return {name: decoded(parts[1], each) for name, each in value.items()} if origin is dict else value


def _query(arguments):
    return urlencode({name: value for name, value in arguments.items() if value is not None}, doseq=True)


def _file(picture):
    if isinstance(picture, bytes):
        return "picture", picture, "application/octet-stream"
    kind = f"image/x-raw; width={picture.width}; height={picture.height}; format={picture.format}"
    return "picture", picture.data, kind


def _message(text):
    message = json.loads(text)
    if set(message) == {"error"}:
        raise decoded(FacewireError, message["error"])
    return message


class HttpClient(Api):
    def __init__(self, url, key=None, tls=None):
        self.url, self._open = url, ExitStack()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._tls = ssl.create_default_context(cafile=tls) if tls else None
        self._pool = urllib3.PoolManager(maxsize=100, retries=False, timeout=120, ssl_context=self._tls)

    def request(self, verb, path, headers=None, **options):
        return self._pool.request(verb, self.url + path, headers=self._headers | (headers or {}), **options)

    def socket(self, method, headers=None, subprotocols=None, **arguments):
        return connect(
            f"ws{self.url.removeprefix('http')}/v1/{method}?{_query(arguments)}",
            additional_headers=self._headers | (headers or {}),
            subprotocols=subprotocols,
            ssl=self._tls,
            proxy=None,
            max_size=None,
            max_queue=None,
            open_timeout=120,
        )

    def close(self):
        self._open.close()
        self._pool.clear()

    def _call(self, method, pictures=None, **arguments):
        if pictures:
            files = {name: _file(picture) for name, picture in pictures.items()}
            reply = self.request("POST", f"/v1/{method}?{_query(arguments)}", fields=files)
        else:
            reply = self.request("POST", f"/v1/{method}", json=arguments)
        if reply.status != 200:
            raise decoded(FacewireError, reply.json()["error"])
        return reply.json() if reply.headers["content-type"] == "application/json" else reply.data

    def _all(self, method, kind, field=None, **arguments):
        found, token = [], ""
        while True:
            page = self._call(method, **arguments, page_token=token)
            found += decoded(list[kind], page[field or method])
            if not (token := page["next_page_token"]):
                return found

    def collections(self):
        return self._all("collections", types.Collection)

    def plugins(self):
        return decoded(list[types.PluginInfo], self._call("plugins")["plugins"])

    def _analyze(self, image, options):
        return decoded(list[types.Face], self._call("analyze", {"image": image}, **asdict(options))["faces"])

    def _stream(self, frames, options, video, live, visits):
        window = LiveSendWindow(frames) if live else SendWindow(frames)

        def send():
            with suppress(ConnectionClosed):
                for image, timestamp in window:
                    raw = {} if isinstance(image, bytes) else asdict(image)
                    data = raw.pop("data", image)
                    if raw or timestamp is not None:
                        socket.send(json.dumps({"timestamp": timestamp, **raw}))
                    socket.send(data)
                socket.send('{"end": true}')

        with self.socket("stream", **asdict(options), **asdict(visits), video=video, live=live) as socket:
            threading.Thread(target=send, daemon=True).start()
            try:
                for text in socket:
                    yield window.answered(decoded(types.FrameResult, _message(text)))
            finally:
                socket.close()
                window.close()

    def _verify(self, a, b, rate, recognizer, plugins):
        options = {"false_match_rate": rate, "recognizer": recognizer, "plugins": plugins}
        faces = {"aligned": (a.aligned, b.aligned), "box_a": a.box, "box_b": b.box}
        return decoded(
            types.Verification, self._call("verify", {"a": a.image, "b": b.image}, **options, **faces)
        )

    def _calibration(self, recognizer):
        return decoded(types.CalibrationInfo, self._call("calibration", recognizer=recognizer))

    def _create_collection(self, name, recognizer, exist_ok):
        made = self._call("create_collection", name=name, recognizer=recognizer, exist_ok=exist_ok)
        return decoded(types.Collection, made)

    def _delete_collection(self, name):
        self._call("delete_collection", name=name)

    def _enroll(self, collection, person, portrait, replace, plugins):
        how = {"aligned": portrait.aligned, "box": portrait.box, "replace": replace, "plugins": plugins}
        return self._call("enroll", {"image": portrait.image}, collection=collection, person=person, **how)[
            "face"
        ]

    def _people(self, collection):
        return self._all("people", types.Person, collection=collection)

    def _faces(self, collection, person):
        return self._all("faces", types.EnrolledFace, collection=collection, person=person)

    def _set_labels(self, collection, person, labels, merge):
        self._call("set_labels", collection=collection, person=person, labels=labels, merge=merge)

    def _forget(self, collection, person, face):
        self._call("forget", collection=collection, person=person, face=face)

    def _rename(self, collection, person, new_name, merge):
        self._call("rename", collection=collection, person=person, new_name=new_name, merge=merge)

    def _move_face(self, collection, face, person):
        self._call("move_face", collection=collection, face=face, person=person)

    def _face_image(self, collection, face):
        return self._call("face_image", collection=collection, face=face)

    def _audit(self, collection, faces):
        return self._all("audit", types.Finding, "findings", collection=collection, faces=faces or None)

    @property
    def _history(self):
        def visits(collection, wanted):
            given = types.jsonable(wanted) | {"like": None}
            pictures = None if wanted.like is None else {"like": wanted.like}
            return self._all("visits", types.Visit, pictures=pictures, collection=collection, **given)

        def forget(collection, visit, visitor, before):
            which = {"visit": visit, "visitor": visitor, "before": before and before.isoformat()}
            return self._call("forget_visits", collection=collection, **which)["erased"]

        def events(collection, after):
            socket = self._open.enter_context(self.socket("events", collection=collection, after=after))
            pages = ((decoded(list[types.Event], m["events"]), m["cursor"]) for m in map(_message, socket))
            return Events(pages, socket.close, after)

        return SimpleNamespace(
            visits=visits,
            image=lambda collection, visit: self._call("visit_image", collection=collection, visit=visit),
            name=lambda collection, visit, person: self._call(
                "name_visit", collection=collection, visit=visit, person=person
            ),
            forget=forget,
            events=events,
        )
