"""The root of every error that a user can cause or cure."""


class FacelatchError(Exception):
    """Its message is one line that names the cause and, where there is one, the fix."""
