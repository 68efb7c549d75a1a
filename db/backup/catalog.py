"""Lists the objects that a database holds, by Postgres's own names for them."""

import re
from collections.abc import Callable, Mapping

from sqlalchemy import Connection

from db.connection import array, execute, mapping

_IDENTITY = "type || ' ' || identity"
_IS_IN_A_USUAL_SCHEMA = "schema !~ '^pg_|^information_schema$'"
# This selects those that are neither part of another object nor of an extension.
_TABLES_FUNCTIONS_AND_TYPES = f"""(
    SELECT tableoid, oid, relowner FROM pg_class WHERE relkind NOT IN ('i', 'I')
    UNION ALL SELECT tableoid, oid, proowner FROM pg_proc
    UNION ALL SELECT tableoid, oid, typowner FROM pg_type
) AS objects (catalog, id, owner), pg_identify_object(catalog, id, 0)
WHERE id >= 16384 AND {_IS_IN_A_USUAL_SCHEMA} AND NOT EXISTS (
    SELECT FROM pg_depend
    WHERE (classid, objid, objsubid) = (catalog, id, 0) AND deptype IN ('e', 'i'))"""


def identities(connection: Connection) -> set[str]:
    """Returns the identities of all objects, such as "table public.notes"."""
    query = f"""SELECT {_IDENTITY} FROM (
                    SELECT classid, objid FROM pg_depend WHERE objid >= 16384
                    UNION SELECT tableoid, oid FROM pg_namespace
                    UNION SELECT tableoid, oid FROM pg_extension
                    UNION SELECT tableoid, oid FROM pg_publication
                    UNION SELECT 'pg_largeobject'::regclass, oid FROM pg_largeobject_metadata
                ) AS objects, pg_identify_object(classid, objid, 0)"""
    return set(execute(connection, query).scalars())


def identify(connection: Connection, objects: Mapping[int, tuple[int, int]]) -> dict[int, str]:
    """Each object is given by the id of its catalog and its own."""
    return mapping(
        connection,
        f"""SELECT number, {_IDENTITY}
            FROM unnest(%(numbers)s::int[], %(catalogs)s::oid[], %(ids)s::oid[])
                AS objects (number, catalog, id), pg_identify_object(catalog, id, 0)""",
        numbers=array(objects),
        catalogs=array(catalog for catalog, _ in objects.values()),
        ids=array(object_id for _, object_id in objects.values()),
    )


def main_objects(connection: Connection) -> dict[tuple[str, str], bool]:
    """Says whether this role owns each table, view, function and type, by kind and name."""
    query = f"SELECT type, identity, pg_has_role(owner, 'USAGE') FROM {_TABLES_FUNCTIONS_AND_TYPES}"
    return {(kind, name): is_owned for kind, name, is_owned in execute(connection, query)}


def unreadable_tables(connection: Connection) -> list[str]:
    query = f"""SELECT identity FROM {_TABLES_FUNCTIONS_AND_TYPES}
                AND CASE WHEN type IN ('table', 'sequence') THEN NOT (
                    has_schema_privilege(to_regnamespace(schema), 'USAGE')
                    AND has_table_privilege(id, 'SELECT')) END"""
    return list(execute(connection, query).scalars())


def vector_schema(connection: Connection) -> str:
    query = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
    return str(execute(connection, query).scalar_one())


def relocating_vector(connection: Connection, old_schema: str) -> Callable[[str], str]:
    """Returns a function that adapts SQL from a server that has pgvector in another schema."""
    new_schema = vector_schema(connection)
    if new_schema == old_schema:
        return str
    members = r"""SELECT DISTINCT substring(identity FROM '\.([^(\[ ]+)')
                  FROM pg_depend JOIN pg_extension e ON e.oid = refobjid AND extname = 'vector',
                      pg_identify_object(classid, objid, 0) WHERE deptype = 'e'"""
    names = "|".join(map(re.escape, filter(None, execute(connection, members).scalars())))
    qualified = re.compile(rf"(?<![\w.]){re.escape(old_schema)}\.(?=(?:{names})(?!\w))")
    return lambda statements: qualified.sub(lambda _: f"{new_schema}.", statements)
