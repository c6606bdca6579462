"""The schema, as the migrations that lead to it. A released migration is never edited.

Each database has its own words for the types, which are written with a `$`.
"""

from collections.abc import Mapping
from string import Template

from facewire.errors import FacewireError, Reason

MIGRATIONS: list[list[str]] = [
    [
        # The counts are kept by whatever adds or deletes, since counting would read the whole collection.
        """CREATE TABLE collections (
            key $serial,
            name $text NOT NULL UNIQUE,
            recognizer $text NOT NULL,
            revision $integer NOT NULL DEFAULT 0,
            people $integer NOT NULL DEFAULT 0,
            faces $integer NOT NULL DEFAULT 0)""",
        """CREATE TABLE people (
            key $serial,
            collection $integer NOT NULL REFERENCES collections ON DELETE CASCADE,
            name $text NOT NULL,
            labels $text NOT NULL DEFAULT '{}',
            UNIQUE (collection, name))""",
        "CREATE INDEX people_by_collection ON people (collection, key)",
        """CREATE TABLE faces (
            key $serial,
            id $text NOT NULL UNIQUE,
            collection $integer NOT NULL,
            person $integer NOT NULL REFERENCES people ON DELETE CASCADE,
            digest $blob NOT NULL,
            size $real NOT NULL,
            enrolled_at $text NOT NULL,
            UNIQUE (person, digest))""",
        "CREATE INDEX faces_by_collection ON faces (collection, key)",
        # Apart from `faces`, so that loading an index does not read through the pictures.
        """CREATE TABLE crops (
            face $integer PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
            aligned $integer NOT NULL,
            landmarks $blob NOT NULL,
            image $blob NOT NULL)""",
        """CREATE TABLE vectors (
            face $integer NOT NULL REFERENCES faces ON DELETE CASCADE,
            fingerprint $text NOT NULL,
            vector $blob NOT NULL,
            PRIMARY KEY (face, fingerprint))""",
        # The change log: the revision at which each person last changed. It holds keys alone, so it can
        # outlive the person.
        """CREATE TABLE changes (
            person $integer PRIMARY KEY,
            collection $integer NOT NULL REFERENCES collections ON DELETE CASCADE,
            revision $integer NOT NULL)""",
        "CREATE INDEX changes_by_revision ON changes (collection, revision)",
    ],
    [
        # The latest revisions' random stamps, by which a reader knows that the log is still the one it read.
        """CREATE TABLE stamps (
            collection $integer NOT NULL REFERENCES collections ON DELETE CASCADE,
            revision $integer NOT NULL,
            stamp $integer NOT NULL,
            PRIMARY KEY (collection, revision))""",
    ],
    [
        # Times are microseconds since 1970. A visit that is under way has a `lease`, which its stream renews.
        # `face` is the one that was enrolled from it.
        """CREATE TABLE visits (
            key $serial,
            id $text NOT NULL UNIQUE,
            collection $integer NOT NULL REFERENCES collections ON DELETE CASCADE,
            source $text NOT NULL,
            person $integer REFERENCES people ON DELETE CASCADE,
            visitor $integer,
            arrived $integer NOT NULL,
            departed $integer NOT NULL,
            score $real,
            attributes $text NOT NULL,
            expires $integer NOT NULL,
            lease $integer,
            face $integer REFERENCES faces ON DELETE SET NULL)""",
        "CREATE INDEX visits_by_time ON visits (collection, arrived, id)",
        "CREATE INDEX visits_by_person ON visits (person, arrived, id) WHERE person IS NOT NULL",
        """CREATE INDEX visits_by_visitor ON visits (collection, visitor, arrived, id)
            WHERE visitor IS NOT NULL""",
        "CREATE INDEX visits_by_expiry ON visits (expires)",
        "CREATE INDEX visits_by_lease ON visits (lease) WHERE lease IS NOT NULL",
        "CREATE INDEX visits_by_face ON visits (face) WHERE face IS NOT NULL",
        """CREATE TABLE visit_crops (
            visit $integer PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
            size $real NOT NULL,
            aligned $integer NOT NULL,
            landmarks $blob NOT NULL,
            image $blob NOT NULL)""",
        """CREATE TABLE visit_vectors (
            visit $integer NOT NULL REFERENCES visits ON DELETE CASCADE,
            fingerprint $text NOT NULL,
            width $real NOT NULL,
            threshold $real NOT NULL,
            decade $real NOT NULL,
            vector $blob NOT NULL,
            PRIMARY KEY (visit, fingerprint))""",
        # An event holds no name, so it follows whatever becomes of its visit.
        """CREATE TABLE visit_events (
            key $serial,
            collection $integer NOT NULL,
            visit $integer NOT NULL REFERENCES visits ON DELETE CASCADE,
            kind $text NOT NULL,
            happened $integer NOT NULL,
            number $integer NOT NULL,
            box $text NOT NULL,
            cause $text)""",
        "CREATE INDEX visit_events_by_collection ON visit_events (collection, key)",
        "CREATE INDEX visit_events_by_visit ON visit_events (visit)",
        # The strangers whose visits have lately changed, for the processes that keep them in memory.
        """CREATE TABLE visitor_changes (
            key $serial,
            collection $integer NOT NULL REFERENCES collections ON DELETE CASCADE,
            visitor $integer NOT NULL,
            expires $integer NOT NULL)""",
        "CREATE INDEX visitor_changes_by_collection ON visitor_changes (collection, key)",
        "CREATE INDEX visitor_changes_by_expiry ON visitor_changes (expires)",
    ],
]


def pending(version: int, types: Mapping[str, str]) -> list[str]:
    """The statements that a store lacks, after `version` migrations. Refuses one that is ahead."""
    if version > len(MIGRATIONS):
        message = (
            f"The store was written by a newer facewire: its schema is version {version}, and this one reads "
            f"up to {len(MIGRATIONS)}. Upgrade facewire."
        )
        raise FacewireError(Reason.STORE_FAILED, message)
    return [Template(statement).substitute(types) for steps in MIGRATIONS[version:] for statement in steps]
