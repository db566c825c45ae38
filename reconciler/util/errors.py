"""Failures that a user can act on. Each message is one line and holds no secret."""

from typing import Self


class ReconcilerError(Exception):
    """`subject` names the broken thing when several targets can share it, such as a role or a bucket."""

    def __init__(self, problem: str, *, fix: str = "", subject: str | None = None) -> None:
        self.problem, self.fix, self.subject = " ".join(problem.split()), " ".join(fix.split()), subject
        self.cause = self.problem  # less the place that it is prefixed with
        super().__init__(f"{self.problem}; {self.fix}" if self.fix else self.problem)

    def prefixed(self, prefix: str) -> Self:
        """The type is kept, since `doctor` picks its advice by it."""
        error = type(self)(f"{prefix}: {self.problem}", fix=self.fix, subject=self.subject)
        error.cause = self.cause
        return error


class ConfigError(ReconcilerError):
    """The configuration or the command line is wrong."""


class NoConfigError(ConfigError):
    """No configuration was given or found."""


class UnsetVariableError(ConfigError):
    """The configuration names an environment variable that is not set."""


class MissingExtraError(ConfigError):
    """An optional dependency is not installed."""


class StateError(ReconcilerError):
    """A state could not be fetched or understood."""


class NoBackendError(StateError):
    """A directory has neither a local state nor an initialised backend."""


class StatePermissionError(StateError):
    """This user may not read the file or the folder."""


class StatePullError(StateError):
    """`state pull` did not work."""


class ReadOnlyUnitError(StateError):
    """Terragrunt wants to write in a checkout where it may not."""


class IncompleteStateError(StateError):
    """The state is empty or cut short, which is also how a local one looks while Terraform writes it."""


class EncryptedStateError(StateError):
    """Only OpenTofu, with the configuration's keys, can read it."""


class CustomerKeyError(StateError):
    """The key for an object that S3 keeps under a customer-provided one (SSE-C) is missing, malformed or wrong."""


class CodeError(ReconcilerError):
    """A file or a module of a configuration could not be read.

    `missing`: it is a module that has not been fetched. `to_install` names its call, if `init` would install it.
    """

    def __init__(
        self, cause: str, file: str, line: int | None = None, *, missing: bool = False, to_install: str = ""
    ) -> None:
        super().__init__(f"{file}{f':{line}' if line else ''}: {cause}")
        self.cause, self.file, self.line, self.missing, self.to_install = cause, file, line, missing, to_install


class AwsError(ReconcilerError):
    """AWS could not be read, so nothing is known to be present or absent."""


class DeniedError(AwsError):
    """The credentials are good, and lack a permission."""


class KmsDeniedError(DeniedError):
    """The credentials may read the object, and may not use the KMS key that it is encrypted with."""


class ThrottledError(AwsError):
    """AWS still throttled the call after every retry."""


class RefusedError(AwsError):
    """AWS refused the call for another reason, such as a bucket that does not exist."""


class AssumeRoleError(AwsError):
    """The role could not be assumed."""


class NoProfileError(AwsError):
    """The AWS profile does not exist."""


class NoAnswerError(AwsError):
    """No usable answer came from AWS, or from the source of the credentials."""


class UnreachableError(NoAnswerError):
    """The endpoint takes no connection."""


class RefreshRefusedError(ReconcilerError):
    """The guard of a refresh said no."""


class RemoteExecutionError(RefreshRefusedError):
    """The workspace makes no local plan."""


class StoreError(ReconcilerError):
    """Our own database cannot be used."""


def describe(error: Exception) -> str:
    """Only the type of an unforeseen exception is shown: its message may quote state contents."""
    return str(error) if isinstance(error, ReconcilerError) else f"internal error ({type(error).__name__})"


def os_cause(error: OSError) -> str:
    """Without the path, which the caller's own message names."""
    return (error.strerror or "input error").lower()
