"""The error that users see. It lives in the lowest layer so that every package can raise it."""


class BelowlineError(Exception):
    """Something the user can put right. The message names the cause and the next step."""
