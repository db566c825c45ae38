"""What `terraform init` and `terraform workspace select` recorded in a working directory."""

import json
import os
from contextlib import suppress
from pathlib import Path

from reconciler.errors import StateError
from reconciler.state.backends import Backend
from reconciler.state.sources.local import STATE_FILE


def configured_backend(directory: Path) -> Backend | None:
    """None where `init` has not recorded one."""
    data_dir = directory / os.environ.get("TF_DATA_DIR", ".terraform")
    try:
        backend = json.loads((data_dir / STATE_FILE).read_bytes()).get("backend")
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
