"""States in S3."""

from contextlib import closing
from typing import Any

from reconciler.aws.clients import translated
from reconciler.errors import ReconcilerError, StateError
from reconciler.state.sources.base import Blob, Match, Source, SourceContext
from reconciler.state.sources.locks import describe_lock


class S3Source(Source):
    def __init__(self, bucket: str, key: str, context: SourceContext) -> None:
        self.bucket, self.key, self.context = bucket, key, context
        self.location = f"s3://{bucket}/{key}"

    def read(self) -> Blob:
        return self._get(self.key)

    def _get(self, key: str) -> Blob:
        with translated(self.context.access, f"bucket {self.bucket}"):
            reply = self._client().get_object(Bucket=self.bucket, Key=key)
            with closing(reply["Body"]) as body:
                self.context.check_size(reply["ContentLength"])
                return Blob(self.context.read_all(body), reply["ETag"], reply["LastModified"])

    def version(self) -> str:
        with translated(self.context.access, f"bucket {self.bucket}"):
            return str(self._client().head_object(Bucket=self.bucket, Key=self.key)["ETag"])

    def lock_holder(self) -> str | None:
        try:
            return describe_lock(self._get(f"{self.key}.tflock").data)
        except ReconcilerError:  # there is none, or we may not look: Terraform itself still honours it
            return None

    def _client(self) -> Any:
        clients, access = self.context.clients(), self.context.access
        return clients.client(access.resolve("", clients.default_region(access) or "us-east-1"), "s3")


def discover(location: str, context: SourceContext) -> list[Match]:
    bucket, _, key = location.removeprefix("s3://").partition("/")
    if not bucket or not key:
        raise StateError("an S3 location needs a bucket and a key: s3://bucket/key")
    return [Match(S3Source(bucket, key, context))]
