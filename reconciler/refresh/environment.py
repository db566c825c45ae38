"""The environment that Terraform, and whatever it runs, gets from us. Pure."""

import re
from collections.abc import Collection, Mapping

# Extra arguments could retarget a plan or migrate a state; logs and RECONCILER_* variables hold secrets.
_DROPPED = re.compile(r"TF_CLI_ARGS.*|TF_LOG.*|TF_WORKSPACE|RECONCILER_.*|PGPASSWORD|PGPASSFILE")
_IDENTITY = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_DEFAULT_PROFILE")
_SHORTEST_PART = 8


def child_environment(
    inherited: Mapping[str, str], secrets: Collection[str], identity: Mapping[str, str], region: str | None
) -> dict[str, str]:
    """`identity` replaces whichever credentials we inherited."""

    def is_secret(value: str) -> bool:
        value = value.strip()
        return any(value == s or (len(s) >= _SHORTEST_PART and s in value) for s in secrets)

    kept = {
        name: value
        for name, value in inherited.items()
        if not _DROPPED.fullmatch(name)
        and (name.startswith("AWS_") or not is_secret(value))
        and not (identity and name in _IDENTITY)
    }
    defaults = {"CHECKPOINT_DISABLE": "1"} | ({"AWS_REGION": region} if region else {})
    return defaults | kept | {**identity, "TF_IN_AUTOMATION": "1", "TF_INPUT": "0"}
