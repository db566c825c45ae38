"""Try each state, its lock and its past."""

import threading
from collections.abc import Iterator

from reconciler.doctor.results import POLICY, Result, Topic, aws_failure, failed, fix_for, with_fix
from reconciler.model.access import Access
from reconciler.scan.targets import Target
from reconciler.state.backends.http_login import SharedPasswordError
from reconciler.state.backends.s3 import Locking, S3Source, client_for
from reconciler.state.model import State
from reconciler.util.errors import (
    AwsError,
    DeniedError,
    ReadOnlyUnitError,
    ReconcilerError,
    RefusedError,
    UnreachableError,
)

_FOR_PAST = "earlier versions show who held an old address"
_FOR_LOCK = "it lets an alert wait for a running apply"


def state_failure(error: ReconcilerError, action: str = "s3:GetObject") -> Result:
    if isinstance(error, ReadOnlyUnitError | SharedPasswordError):
        return with_fix("state", error)
    if isinstance(error, DeniedError):
        fix = f"allow {action} (see {POLICY}); a key that does not exist is denied the same way"
        return failed("state", error, fix_for(error, fix))
    if isinstance(error, AwsError) and not isinstance(error, RefusedError):
        return aws_failure(error)
    return failed("state", error, fix_for(error, "check the target's `state`, and the credentials for it"))


class StateProbe:
    """Thread-safe. What many states share, a role or a bucket, is tried once."""

    def __init__(self) -> None:
        self._refused: dict[tuple[Access, str], AwsError] = {}
        self._buckets: dict[tuple[Access, str, Locking | None], list[Result]] = {}
        self._lock = threading.Lock()

    def load(self, target: Target) -> State:
        stored = target.source.stored
        bucket = (stored.context.access, stored.bucket) if isinstance(stored, S3Source) else None
        if bucket and (known := self._refused.get(bucket)):
            raise type(known)(str(known), subject=known.subject)
        try:
            return target.source.load()[0]
        except AwsError as error:
            # Each further state would sit through the same retries for the same answer.
            if bucket and (error.subject == bucket[0].label or isinstance(error, UnreachableError)):
                self._refused[bucket] = error
            raise

    def try_lock_and_past(self, target: Target, state: State) -> Iterator[Result]:
        """A check does without the lock and the past, so trouble here is only a warning."""
        source = target.source.stored
        try:
            if holder := source.lock_holder():
                yield Result("warn", "lock", f"locked by {holder}", "wait for that run; we never break a lock")
        except ReconcilerError as error:
            yield failed("lock", error, "let this user see the lock, so that an alert can wait for an apply", "warn")
        if isinstance(source, S3Source):
            key = source.context.access, source.bucket, source.locking
            with self._lock:
                if key not in self._buckets:
                    self._buckets[key] = [_try_bucket("past", source), _try_bucket("lock", source)]
            yield from self._buckets[key]
            return
        try:
            if next(target.source.earlier(state.serial), None):
                yield Result("ok", "past", "earlier versions can be read")
        except ReconcilerError as error:
            yield failed("past", error, "let this user read earlier versions: they show who held an address", "warn")


def _try_bucket(topic: Topic, source: S3Source) -> Result:
    """These permissions are optional, and the source itself does without them in silence."""
    try:
        return _versions(source) if topic == "past" else _lock(source)
    except ReconcilerError as error:
        return failed(topic, error, "check the bucket and `state_aws`", "warn")


def _versions(source: S3Source) -> Result:
    action = "s3:ListBucketVersions"
    try:
        with client_for(source.bucket, source.context) as s3:
            listed = s3.list_object_versions(Bucket=source.bucket, Prefix=source.key, MaxKeys=1).get("Versions", ())
            if not listed or listed[0]["VersionId"] == "null":
                return Result("warn", "past", f"bucket {source.bucket} keeps no versions", f"turn them on: {_FOR_PAST}")
            action = "s3:GetObjectVersion"
            source.head(Key=listed[0]["Key"], VersionId=listed[0]["VersionId"])
    except DeniedError:
        return _denied("past", action, f"bucket {source.bucket}", source, _FOR_PAST)
    return Result("ok", "past", "earlier versions can be read")


def _lock(source: S3Source) -> Result:
    locking = source.locking
    table = locking.table if locking else None
    try:
        (source.lock_item if table else source.lock_file)()
    except DeniedError:
        if table:
            return _denied("lock", "dynamodb:GetItem", f"table {table}", source, _FOR_LOCK)
        # Without the right to list, S3 also denies a key that does not exist.
        return _denied("lock", "s3:GetObject or s3:ListBucket", f"*.tflock in {source.bucket}", source, _FOR_LOCK)
    if locking is None:
        message = "cannot tell whether the backend locks with DynamoDB, so only a .tflock is looked for"
        fix = (
            f"set `state_aws.lock_table`, or give the target `code` whose backend block says how it locks: {_FOR_LOCK}"
        )
        return Result("warn", "lock", message, fix)
    if not (table or locking.file):
        message = "the backend has neither `use_lockfile` nor `dynamodb_table`, so an apply shows no lock"
        return Result("warn", "lock", message, f"set one, or `state_aws.lock_table` if `init` is given it: {_FOR_LOCK}")
    return Result("ok", "lock", "the lock can be read")


def _denied(topic: Topic, action: str, where: str, source: S3Source, use: str) -> Result:
    message = f"{action} on {where} is denied to {source.context.access.label}"
    return Result("warn", topic, message, f"allow it (see {POLICY}): {use}")
