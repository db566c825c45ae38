"""What a report says of the code that was not read. Pure."""

from collections.abc import Mapping

from reconciler.code.configuration import Configuration
from reconciler.lint.fixes import RealFile
from reconciler.state.filenames import TOFU_SUFFIXES
from reconciler.util.errors import CodeError


def unread(configuration: Configuration, files: Mapping[str, RealFile]) -> tuple[list[str], list[str]]:
    """The errors, which are the user's to mend, and the notes. With either, the root is not called clean."""
    errors, notes, calls = [], [], []
    for error in configuration.errors:
        shown = CodeError(error.cause, configuration.shown(error.file), error.line, to_install=error.to_install)
        if error.to_install:
            calls.append(shown)
        elif error.missing or not files[error.file].editable:
            notes.append(str(shown))
        else:
            errors.append(str(shown))
    if calls[1:]:  # a root can have dozens, and a line for each would bury the findings
        named = (f"{call.to_install} ({call.file}:{call.line})" for call in calls)
        notes.append(f"{len(calls):,} modules are not installed: {', '.join(named)}")
    else:
        notes += map(str, calls)
    left_out = [configuration.shown(file) for file in configuration.left_out if file.endswith(TOFU_SUFFIXES)]
    if left_out and configuration.tofu is None:
        notes.append(f"{', '.join(left_out)}: no lock file shows that this root is OpenTofu's")
    return errors, notes
