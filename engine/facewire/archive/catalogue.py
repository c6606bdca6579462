"""What is known of an archive's photos, in a SQLite file that lets a later run skip them."""

import hashlib
import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facewire.archive import names
from facewire.common import files
from facewire.errors import FacewireError, Reason
from facewire.types import Box, Face, Floats

FILE = ".facewire-cluster.db"

_APPLICATION_ID = int.from_bytes(b"fwC1")
_SCHEMA = f"""
BEGIN;
CREATE TABLE photos (path BLOB PRIMARY KEY, size INTEGER, modified INTEGER, digest TEXT, model TEXT);
CREATE TABLE faces (
    path BLOB REFERENCES photos ON UPDATE CASCADE ON DELETE CASCADE,
    box TEXT, landmarks BLOB, quality REAL, poor INTEGER, vector BLOB, crop TEXT
);
CREATE INDEX faces_by_path ON faces (path);
CREATE TABLE crops (name TEXT PRIMARY KEY, digest TEXT);
PRAGMA application_id = {_APPLICATION_ID};
COMMIT;
"""
_LEAST_QUALITY = 0.3
_SAME_FACE = 0.5  # The overlap of two detectors' boxes.


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """A face in a photo, which is a real path.

    `crop` is the name of the face's file, if it gets one. `boxes` are those of all the photo's faces.
    """

    photo: Path
    box: Box
    landmarks: Floats
    quality: float
    poor: bool
    vector: Floats
    crop: str
    boxes: list[Box]


class Stamp(NamedTuple):
    size: int
    modified: int
    digest: str

    @classmethod
    def of(cls, path: Path) -> Stamp:
        return cls(*_status(path), files.sha256(path))


def _status(path: Path) -> tuple[int, int]:
    return (status := path.stat()).st_size, status.st_mtime_ns


@contextmanager
def opened(folder: Path | None, model: str) -> Iterator[Catalogue]:
    """With no folder, it is in memory. What was added is kept even if the run fails."""
    path = folder and folder / FILE
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=0)) as database:
            for setting in ("locking_mode = EXCLUSIVE", "foreign_keys = ON", "secure_delete = ON"):
                database.execute(f"PRAGMA {setting}")
            if not database.execute("PRAGMA page_count").fetchone()[0]:
                database.executescript(_SCHEMA)
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise sqlite3.DatabaseError("facewire did not write it")
            database.executescript("BEGIN EXCLUSIVE; COMMIT")
            try:
                yield Catalogue(database, model)
            finally:
                database.commit()
    except sqlite3.OperationalError as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        cause = "another `facewire cluster` is using it" if busy else error
        raise FacewireError(Reason.STORE_FAILED, f"{path} cannot be used: {cause}.") from error
    except sqlite3.DatabaseError as error:
        message = f"{path} cannot be read: {error}. Move it away, and the photos are analysed again."
        raise FacewireError(Reason.STORE_FAILED, message) from error


class Catalogue:
    """It gives out only the vectors of `model`."""

    def __init__(self, database: sqlite3.Connection, model: str) -> None:
        self._database = database
        self._model = model

    def to_analyse(self, photos: Iterable[Path]) -> list[Path]:
        """Those of `photos`, and of earlier runs' photos, whose faces are not known for this model.

        Photos that are gone or have changed are dropped. One that was only moved or touched is still known.
        """
        photos, stamps, outdated = list(photos), {}, {}
        for key, *stamp in self._database.execute("SELECT path, size, modified, digest FROM photos"):
            path = _path(key)
            outdated[path] = Stamp(*stamp)
            with suppress(OSError):
                if _status(path) == outdated[path][:2]:
                    stamps[path] = outdated.pop(path)
        present = [*dict.fromkeys([*photos, *stamps, *filter(os.path.isfile, outdated)])]
        self._follow(outdated, [path for path in present if path not in stamps])
        rows = self._database.execute("SELECT path FROM photos WHERE model = ?", [self._model])
        known = {_path(key) for (key,) in rows}
        return [path for path in present if path not in known]

    def _follow(self, outdated: dict[Path, Stamp], unknown: list[Path]) -> None:
        """Find the outdated entries' contents among the unknown files, and drop the rest."""
        sizes = {stamp.size for stamp in outdated.values()}
        now: dict[Path, Stamp] = {}
        for path in unknown:
            with suppress(OSError):
                if path.stat().st_size in sizes:
                    now[path] = Stamp.of(path)
        free: dict[str, list[Path]] = {}
        for path in now.keys() - outdated.keys():
            free.setdefault(now[path].digest, []).append(path)
        for path, stamp in outdated.items():
            unchanged = path in now and now[path].digest == stamp.digest
            if places := [path] if unchanged else free.get(stamp.digest):
                place = places.pop()
                values = bytes(place), now[place].modified, bytes(path)
                self._database.execute("UPDATE photos SET path = ?, modified = ? WHERE path = ?", values)
            else:
                self._database.execute("DELETE FROM photos WHERE path = ?", [bytes(path)])

    def add(self, photo: Path, stamp: Stamp, faces: list[Face]) -> None:
        """A face that other models have found before keeps its crop."""
        key, rows = bytes(photo), []
        found = self._database.execute("SELECT box, crop FROM faces WHERE path = ?", [key])
        earlier = {Box(*json.loads(box)): crop for box, crop in found}
        for face in faces:
            if face.model != self._model:
                message = "The server's models have changed. Run the command again."
                raise FacewireError(Reason.UNAVAILABLE, message)
            if same := next((box for box in earlier if box.overlap(face.box) > _SAME_FACE), None):
                crop = earlier.pop(same)
            else:
                mark = hashlib.sha256(key + f"{stamp.digest}{tuple(face.box)}".encode()).hexdigest()
                crop = names.of_crop(photo, mark)
            quality = face.quality or 0
            poor = bool(face.quality_issues) or quality < _LEAST_QUALITY
            landmarks, vector = _blob(face.landmarks), _blob(face.embedding)
            rows.append((key, json.dumps(face.box), landmarks, quality, poor, vector, crop))
        self._database.execute("DELETE FROM photos WHERE path = ?", [key])
        self._database.execute("INSERT INTO photos VALUES (?, ?, ?, ?, NULL)", [key, *stamp])
        self._database.executemany("INSERT INTO faces VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        # Last, so that a photo whose entry was interrupted is analysed again.
        self._database.execute("UPDATE photos SET model = ? WHERE path = ?", [self._model, key])

    def sightings(self) -> list[Sighting]:
        query = "SELECT f.* FROM faces f JOIN photos USING (path) WHERE model = ? ORDER BY path, f.rowid"
        found = []
        boxes: dict[bytes, list[Box]] = defaultdict(list)
        for key, box, marks, quality, poor, vector, crop in self._database.execute(query, [self._model]):
            place = _path(key), Box(*json.loads(box)), _floats(marks, 5)
            boxes[key].append(place[1])
            found.append(Sighting(*place, quality, bool(poor), _floats(vector, 1)[0], crop, boxes[key]))
        return found

    def crops(self) -> dict[str, str]:
        """The digest of each crop that has been written, by its name."""
        return dict(self._database.execute("SELECT name, digest FROM crops"))

    def orphans(self) -> set[str]:
        """The crops whose faces are no longer in any photo."""
        query = "SELECT name FROM crops EXCEPT SELECT crop FROM faces"
        return {name for (name,) in self._database.execute(query)}

    def add_crop(self, name: str, digest: str) -> None:
        self._database.execute("REPLACE INTO crops VALUES (?, ?)", [name, digest])

    def drop_crops(self, crops: Iterable[str]) -> None:
        self._database.executemany("DELETE FROM crops WHERE name = ?", ([name] for name in crops))

    def commit(self) -> None:
        self._database.commit()


def _path(key: bytes) -> Path:
    return Path(os.fsdecode(key))


def _blob(numbers: object) -> bytes:
    return np.asarray(numbers, "<f4").tobytes()


def _floats(blob: bytes, rows: int) -> Floats:
    return np.frombuffer(blob, "<f4").reshape(rows, -1)
