"""`terraform_remote_state` copies all the outputs of the state that its backend settings name."""

from collections.abc import Iterator

from reconciler.values.hand_offs.kind import HandOffKind, Read, TargetState
from reconciler.values.hand_offs.leaves import outputs_in


def _reads(target: TargetState) -> Iterator[Read]:
    for reader, identity in target.remote_states.items():
        yield Read(reader, "outputs", identity, outputs_in(reader, "outputs"))


KIND = HandOffKind(_reads)
