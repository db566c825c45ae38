"""The API token for an HCP Terraform or Terraform Enterprise host, from the places where Terraform keeps it."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from reconciler.errors import StateError


def token_for(host: str) -> str:
    variable = f"TF_TOKEN_{host.replace('.', '_').replace('-', '__')}"
    spellings = {variable.lower(), variable.lower().replace("__", "-")}
    token = next((value for name, value in os.environ.items() if name.lower() in spellings), None)
    if not token and os.environ.get("TFE_HOSTNAME", host) == host:
        token = os.environ.get("TFE_TOKEN")
    if not (token := token or _from_cli_config(host) or _from_login(host)):
        raise StateError(
            f"no token for {host}: set {variable} or TFE_TOKEN, or run `terraform login`", subject=f"host {host}"
        )
    return token.strip()


def _from_cli_config(host: str) -> str | None:
    with suppress(OSError):
        text = Path(os.environ.get("TF_CLI_CONFIG_FILE") or "~/.terraformrc").expanduser().read_text(errors="replace")
        block = re.search(rf'^\s*credentials\s+"{re.escape(host)}"\s*\{{[^}}]*?^\s*token\s*=\s*"([^"]+)"', text, re.M)
        return block[1] if block else None
    return None


def _from_login(host: str) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        saved = json.loads(Path("~/.terraform.d/credentials.tfrc.json").expanduser().read_bytes())
        return str(saved["credentials"][host]["token"])
    return None
