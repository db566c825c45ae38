"""Whether a root has a use for TF_HTTP_USERNAME and TF_HTTP_PASSWORD, which Terraform sends to any http backend."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from reconciler.code import syntax
from reconciler.code.declared import declared_in, settings_in
from reconciler.code.files import CodeReader
from reconciler.code.inputs import names_in, terragrunt_files
from reconciler.model.addresses import mode_of, type_of
from reconciler.state.backends.base import EXPRESSION
from reconciler.state.backends.stub import configured_backend
from reconciler.state.secrets import Root
from reconciler.state.values import unwrap
from reconciler.util.errors import CodeError, StateError
from reconciler.util.urls import without_secrets

_NAMES_HTTP = re.compile(rb'"http\\?"|TF_HTTP_')


def may_use_credentials(root: Root, owner: str | None) -> bool:
    """`owner` is an address on the origin that they are for, if that is known. In doubt, Terraform gets them."""
    try:
        origins = {_origin(address) for address in (*_of_backend(root), *_of_remote_states(root))}
    except (OSError, CodeError, StateError):
        return True
    own = _origin(owner)
    return bool(origins) and (own is None or not origins.isdisjoint((None, own)))


def _origin(address: object) -> tuple[str, str, int] | None:
    if isinstance(address, str) and not EXPRESSION.search(address):
        with suppress(ValueError):
            parts = urlsplit(without_secrets(address))
            if parts.hostname:
                return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
    return None


def _of_backend(root: Root) -> Iterator[object]:
    """The address if it is an http backend, and None for one that we cannot read."""
    declared, recorded = declared_in(root.folder, names_in(root.folder)), configured_backend(root.folder)
    if declared.unreadable or any(_NAMES_HTTP.search(file.read_bytes()) for file in terragrunt_files(root.folder)):
        yield None
    if (backend := declared.backend or recorded) and backend.type == "http":
        settings = {**(recorded.settings if recorded and not root.backend_config else {}), **backend.settings}
        for item in root.backend_config:
            key, is_pair, value = item.partition("=")
            settings |= {key: value} if is_pair else settings_in(root.folder / item)
        yield settings.get("address")


def _of_remote_states(root: Root) -> Iterator[object]:
    """Those in the code, and those in the state, which also shows the modules that are not installed."""
    found = [
        (resource.text("backend"), unwrap(resource.attributes.get("config")))
        for resource in (root.state.resources if root.state else ())
        if resource.type == "terraform_remote_state"
    ]
    for module in CodeReader().configuration(root.folder, tofu=True).modules.values():
        readers = (name for name in module if (mode_of(name), type_of(name)) == ("data", "terraform_remote_state"))
        blocks = (module[name].arguments for name in readers)
        found += ((syntax.constant(b.get("backend"), "http"), syntax.constant(b.get("config"))) for b in blocks)
    for backend, config in found:
        if backend == "http":
            yield config.get("address") if isinstance(config, dict) else None
