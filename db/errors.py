"""The error that users see. It lives in the lowest layer so that every package can raise it."""


class BelowlineError(Exception):
    """The user can put this right. The message names the cause and the next step."""


def first_line(error: BaseException) -> str:
    """Returns only the first line, because later lines of a database's error quote rows."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]
