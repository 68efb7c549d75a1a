"""Sites whose exports give their users a number in place of a name."""

from sqlalchemy import Connection

from db.connection import execute


def settle(connection: Connection, name: str, source: str, first_comment: int) -> str | None:
    """Returns an export's site, or None if it keeps the pseudonyms that release 0.1.0 gave it.

    Exports that begin with the same comment are of one site. `name` is for one that is not known.
    """
    given = {"name": name, "source": source, "first": first_comment}
    known = """SELECT CASE WHEN is_in_pseudonyms THEN name END FROM sites
               WHERE first_comment = %(first)s
                  OR (name = %(name)s AND coalesce(source, %(source)s) = %(source)s)
               ORDER BY first_comment = %(first)s DESC NULLS LAST"""
    if site := execute(connection, known, **given).first():
        return site[0] and str(site[0])
    added = "INSERT INTO sites VALUES (%(name)s, %(source)s, %(first)s) ON CONFLICT DO NOTHING"
    if execute(connection, added, **given).rowcount:
        return name
    return settle(connection, f"{name}/{source.lower()}", source, first_comment)


def in_pseudonyms(connection: Connection) -> list[str]:
    query = "SELECT name FROM sites WHERE is_in_pseudonyms ORDER BY name"
    return list(execute(connection, query).scalars())
