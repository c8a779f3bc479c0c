"""The exceptions of graph/exceptions.hpp. A verdict is never one."""


class Error(Exception):
    """A failure that the caller can act on."""

    __module__ = "exactq"


class BadInput(Error, ValueError):
    """Bad usage, a bad file, or one past a size limit."""

    __module__ = "exactq"


class NoMeaning(BadInput):
    """The inputs lead to a value with no meaning: 0/0, a zero scale, an index out of range."""

    __module__ = "exactq"


class Unsupported(Error, NotImplementedError):
    """Valid ONNX that exactq does not handle."""

    __module__ = "exactq"


class Undecided(Error):
    """The oracle reached its limit of work."""

    __module__ = "exactq"
