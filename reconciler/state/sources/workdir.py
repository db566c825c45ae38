"""A working directory: follow its backend and its selected workspace, as Terraform would."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reconciler.errors import ReconcilerError, StateError
from reconciler.state.backends import HCP_HOST, Backend
from reconciler.state.sources import local, patterns
from reconciler.state.sources.base import Blob, Match, Source, SourceContext
from reconciler.state.sources.pull import Decrypting, PullSource
from reconciler.state.values import strings


class Unreachable(Source):
    """Keeps one directory's trouble from hiding the others that a glob matches."""

    def __init__(self, location: str, error: ReconcilerError) -> None:
        self.location, self._error = location, error

    def read(self) -> Blob:
        raise self._error


def in_directory(directory: Path, context: SourceContext) -> list[Match]:
    try:
        backend = configured_backend(directory)
        if backend is None or (backend.type == "local" and not (backend.text("path") or backend.text("workspace_dir"))):
            matches = local.in_directory(directory, context)
        else:
            matches = [Match(_follow(backend, directory, context))]
    except ReconcilerError as error:
        return [Match(Unreachable(str(directory), error))]
    return [
        Match(source if isinstance(source, PullSource) else Decrypting(source, directory, context), fields)
        for source, fields in matches
    ]


def configured_backend(directory: Path) -> Backend | None:
    """None where `init` has not recorded one."""
    data_dir = directory / os.environ.get("TF_DATA_DIR", ".terraform")
    try:
        backend = json.loads((data_dir / local.STATE_FILE).read_bytes()).get("backend")
        if not backend or not backend["type"]:
            return None
        kind, settings = str(backend["type"]), dict(backend.get("config") or {})
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise StateError(f"its backend stub in {data_dir.name} cannot be read; run `terraform init`") from None
    workspace = os.environ.get("TF_WORKSPACE")
    with suppress(OSError):
        workspace = workspace or (data_dir / "environment").read_text(errors="replace").strip()
    return Backend(kind, settings, workspace or "default")


def _follow(backend: Backend, directory: Path, context: SourceContext) -> Source:
    follow = {"local": _local, "s3": _s3, "http": _http, "remote": _tfe, "cloud": _tfe}.get(backend.type)
    source = follow(backend, directory, context) if follow else None
    if source is None:
        settings = tuple(value for value in strings(list(backend.settings.values())) if len(value) >= 8)
        return PullSource(directory, context, backend.workspace, backend.location(directory), settings)
    source.workspace = backend.workspace
    return source


def _local(backend: Backend, directory: Path, context: SourceContext) -> Source:
    return local.LocalSource(Path(backend.location(directory)), context)


def _s3(backend: Backend, directory: Path, context: SourceContext) -> Source | None:
    from reconciler.state.sources.s3 import S3Source

    text, access = backend.text, context.access
    elsewhere = text("endpoints", "s3") or text("endpoint")
    if text("sse_customer_key") or (elsewhere and not {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"} & os.environ.keys()):
        return None
    access = replace(
        access,
        region=text("region") or access.region,
        profile=access.profile or text("profile") or None,
        role_arn=text("assume_role", "role_arn") or text("role_arn") or access.role_arn,
        external_id=text("assume_role", "external_id") or text("external_id") or access.external_id,
    )
    bucket, _, key = backend.location(directory).removeprefix("s3://").partition("/")
    return S3Source(
        bucket, key, replace(context, access=access, lock_table=text("dynamodb_table") or context.lock_table)
    )


def _http(backend: Backend, directory: Path, context: SourceContext) -> Source | None:
    from reconciler.state.sources.http import HttpSource

    address = backend.text("address") or os.environ.get("TF_HTTP_ADDRESS")
    if not address or backend.text("client_certificate_pem") or backend.text("client_ca_certificate_pem"):
        return None
    return HttpSource(address, context, backend.text("username"), backend.text("password"))


def _tfe(backend: Backend, directory: Path, context: SourceContext) -> Source:
    from reconciler.state.sources import tfe

    settings = {
        "hostname": backend.text("hostname") or os.environ.get("TF_CLOUD_HOSTNAME") or HCP_HOST,
        "organization": backend.text("organization") or os.environ.get("TF_CLOUD_ORGANIZATION"),
    }
    location = backend._replace(settings={**backend.settings, **settings}).location(directory)
    if patterns.is_glob(location):
        raise StateError("its backend names no single workspace")
    return tfe.discover(location, context, backend.text("token"))[0].source
