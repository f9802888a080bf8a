"""What a client is told when something fails. Drivers choose their exception by its code.

They try a transaction again if the code starts with `Neo.TransientError`.
"""

from typing import Any

from longtail.errors import LongtailError, OutputError, ProgramError, TooLargeError

INVALID = "Neo.ClientError.Request.Invalid"
UNAUTHORIZED = "Neo.ClientError.Security.Unauthorized"
FORBIDDEN = "Neo.ClientError.Security.Forbidden"
NO_DATABASE = "Neo.ClientError.Database.DatabaseNotFound"
ACCESS_MODE = "Neo.ClientError.Statement.AccessMode"
BAD_ARGUMENT = "Neo.ClientError.Statement.ArgumentError"
TOO_LARGE = "Neo.ClientError.General.TransactionOutOfMemoryError"
TIMED_OUT = "Neo.ClientError.Transaction.TransactionTimedOut"
TIMED_OUT_AS_ASKED = "Neo.ClientError.Transaction.TransactionTimedOutClientConfiguration"
TERMINATED = "Neo.ClientError.Transaction.Terminated"
BUSY = "Neo.TransientError.Transaction.LockAcquisitionTimeout"
OUTDATED = "Neo.TransientError.Transaction.Outdated"
UNAVAILABLE = "Neo.TransientError.General.DatabaseUnavailable"
NOT_STORED = "Neo.DatabaseError.Transaction.TransactionCommitFailed"
UNKNOWN = "Neo.DatabaseError.General.UnknownError"

#: The classes of `ProgramError` whose codes are not `Neo.ClientError.Statement.` and their name.
_OF_KINDS = {
    "ConstraintValidationFailed": "Neo.ClientError.Schema.ConstraintValidationFailed",
    "ConstraintVerificationFailed": "Neo.ClientError.Schema.ConstraintValidationFailed",
    "ProcedureError": "Neo.ClientError.Procedure.ProcedureCallFailed",
    "SchemaError": "Neo.ClientError.Statement.SemanticError",
}
#: From Bolt 5.7 on, a failure also has a status of ISO GQL: by the ending of its code.
_STATUSES = {
    "Invalid": ("08000", "connection exception"),
    "SyntaxError": ("42001", "syntax error or access rule violation - invalid syntax"),
    **dict.fromkeys(
        ("SemanticError", "ParameterMissing", "Unauthorized", "Forbidden", "AccessMode"),
        ("42000", "syntax error or access rule violation"),
    ),
    **dict.fromkeys(
        ("TypeError", "ArgumentError", "ArithmeticError", "ConstraintValidationFailed"),
        ("22000", "data exception"),
    ),
    **dict.fromkeys(("Outdated", "LockAcquisitionTimeout"), ("40000", "transaction rollback")),
}
_OTHER_STATUS = ("50N00", "general processing exception")


class Failure(Exception):
    """A request has failed. The client must send RESET before it goes on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def metadata(self, minor_version: int) -> dict[str, Any]:
        message = str(self).encode(errors="replace").decode()  # It may quote half a character.
        if minor_version < 7:
            return {"code": self.code, "message": message}
        status, words = _STATUSES.get(self.code.rpartition(".")[2], _OTHER_STATUS)
        own = {"neo4j_code": self.code, "message": message}
        return own | {"gql_status": status, "description": f"error: {words}"}


class Violation(Failure):
    """The client has broken the protocol or may not log on, so its connection ends."""

    def __init__(self, message: str, code: str = INVALID) -> None:
        super().__init__(code, message)


def failure_of(error: LongtailError) -> Failure:
    if isinstance(error, ProgramError):
        kind = error.kind or "SyntaxError"
        return Failure(_OF_KINDS.get(kind, f"Neo.ClientError.Statement.{kind}"), str(error))
    codes = {TooLargeError: TOO_LARGE, OutputError: NOT_STORED}
    code = next((codes[kind] for kind in codes if isinstance(error, kind)), BAD_ARGUMENT)
    return Failure(code, str(error))
