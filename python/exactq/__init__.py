"""Verifies and fuzzes quantized ONNX models against their exact meaning."""

from exactq._campaign import campaign
from exactq._commands import audit, check, fuzz, rewrite, verify
from exactq._errors import BadInput, Error, NoMeaning, Undecided, Unsupported
from exactq._native import VERSION
from exactq._results import Audit, Check, Fuzzing, Result, Rewriting, Verification
from exactq._session import NodeArg, Session

__version__ = VERSION
__all__ = [
    "Audit",
    "BadInput",
    "Check",
    "Error",
    "Fuzzing",
    "NoMeaning",
    "NodeArg",
    "Result",
    "Rewriting",
    "Session",
    "Undecided",
    "Unsupported",
    "Verification",
    "audit",
    "campaign",
    "check",
    "fuzz",
    "rewrite",
    "verify",
]
