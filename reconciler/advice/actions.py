"""What to do about a stale copy, and the few actions that other findings share."""

from dataclasses import replace
from typing import Any, NamedTuple

from reconciler.advice.locations import CodeLocations
from reconciler.advice.safety import renamed_within
from reconciler.model.actions import Action, Blocker, Upstream
from reconciler.model.findings import Prevention, Remedy
from reconciler.model.judgements import Judgement
from reconciler.model.lookups import id_in
from reconciler.model.values import Ownership
from reconciler.model.workdir import Workdir
from reconciler.state.copies import Copy
from reconciler.state.model import Resource, may_read
from reconciler.values.facts import Facts
from reconciler.values.followers import followers_of

REFRESH = "Refresh the state"
APPLY = "Apply to repair what holds the old value"


class Advice(NamedTuple):
    remedy: Remedy
    action: Action
    step: str  # the action in words
    prevention: Prevention | str | None = None

    def fields(self) -> dict[str, Any]:
        """Of a finding."""
        prevention = Prevention(self.prevention) if isinstance(self.prevention, str) else self.prevention
        return self._asdict() | {"prevention": prevention}


def apply(workdir: Workdir, step: str, prevention: str | None = None, **action: Any) -> Advice:
    return Advice("apply", Action("apply", workdir, **action), step, prevention)


def refresh(workdir: Workdir, prevention: Prevention | str | None) -> Advice:
    return Advice("refresh", Action("refresh", workdir), REFRESH, prevention)


def review(workdir: Workdir, step: str, prevention: Prevention | str | None) -> Advice:
    return Advice("review", Action("plan", workdir), step, prevention)


def run(step: str, *command: str, prevention: str | None = None) -> Advice:
    """With no command, it is all in the words."""
    return Advice("review", Action("run" if command else "none", arguments=command), step, prevention)


def start_instance(instance_id: str, region: str, *, lost_address: bool = True) -> Advice:
    command = "aws", "ec2", "start-instances", "--instance-ids", instance_id, *(["--region", region] if region else [])
    declared = "aws_ec2_instance_state declares a stop that is meant."
    if not lost_address:
        return run("Start the instance, unless the stop is meant", *command, prevention=f"An {declared}")
    step = "Start the instance or give it an Elastic IP before any apply, as it has no address to offer while stopped"
    return run(step, *command, prevention=f"An aws_eip keeps an address through a stop; an {declared}")


def missing(workdir: Workdir) -> Advice:
    step = "Find out why it is gone, then see what the next apply would create"
    prevention = "If it is meant to be gone, remove its block from the configuration, with whatever reads it."
    return review(workdir, step, prevention)


def finish_apply(workdir: Workdir, owner: str) -> Advice:
    step = f"Find out whether {owner} was deleted by hand or an apply did not finish, then read the plan and apply"
    return review(workdir, step, f"If {owner} is meant to be gone, remove it from the configuration.")


def where(facts: Facts) -> str:
    """To end a step in this target. Where its directory is unknown, the step names the target anyway."""
    return "" if facts.options.workdir.directory_of else f" in {facts.target}"


def reads_owner(copy: Copy, old: Ownership, facts: Facts) -> bool:
    """Format 3 records no dependency that passes through a module's variables."""
    unrecorded = facts.indexed.state.format == 3 and bool(copy.dependent.addr.parent.names)
    return unrecorded or may_read(copy.dependent, old.owner)


def advice_for(
    copy: Copy, judgement: Judgement, olds: list[str], code: CodeLocations, after: tuple[Upstream, ...], facts: Facts
) -> Advice:
    """`olds` are all the old values that the dependent has from this owner."""
    dependent, workdir = copy.dependent, facts.options.workdir
    old = judgement.by_code or judgement.ownership
    assert old
    managed, typed_or_ignored = dependent.managed, (code.literals or code.ignored) and not dependent.is_data
    also = followers_of(dependent.address, facts)
    verb = Action("refresh", workdir)
    if managed:
        verb = Action("apply", workdir, address=renamed_within(dependent.address, olds), also=also)
    remedy: Remedy = "apply" if managed or old.target else "refresh"
    first = _for_owner(old, workdir)
    if judgement.by_code and judgement.is_suspicion and not typed_or_ignored:
        step = "See that this checkout is what was applied, then whether Terraform would change the value"
        look = Action("plan", workdir, ("-refresh-only",) * (not managed))
        advice = Advice(remedy, look, step, first.prevention if first else None)
    elif first:
        records_the_stop = old.cause == "stopped" and not (managed or old.target)
        advice = first._replace(remedy="apply" if typed_or_ignored else "refresh") if records_the_stop else first
    elif typed_or_ignored:
        advice = _by_editing(verb, code, dependent.address)
    elif old.target:
        advice = _across_states(copy, judgement, verb, after, facts)
    elif old.seen_by in ("guess", "rule") and judgement.is_suspicion and copy.value:
        advice = Advice(remedy, verb, "See whether Terraform would change it, and accept the change if so")
    elif managed and old.seen_by == "state" and not judgement.by_code and not reads_owner(copy, old, facts):
        step = f"Correct the old value where the configuration spells it out (it is not read from {old.owner})"
        advice = Advice(remedy, replace(verb, conditional=True), step)
    else:
        advice = Advice(remedy, verb, APPLY if managed else REFRESH)
    waits = judgement.by_code and managed and judgement.owner_has_none
    return advice._replace(remedy="review") if waits else advice


def catch_up(resource: Resource, source: str, publisher: str, block: str | None, facts: Facts) -> Advice:
    """For what is behind its source, and holds no old value. `block` is to be targeted in its place."""
    step = f"Apply{where(facts)}" if publisher else "Apply to add what is missing"
    also, prevention = followers_of(resource.address, facts), after_each_change(source)
    return apply(facts.options.workdir, step, prevention, address=block, also=also, ready=publisher)


def after_each_change(source: str) -> str:
    return f"To end it, apply whatever reads {source} each time it changes."


def _for_owner(old: Ownership, workdir: Workdir) -> Advice | None:
    """Where the owner has no value to offer, it has to be seen to first."""
    if old.cause == "stopped":
        return start_instance(old.instance_id or old.owned.resource_id, old.owned.region)
    return missing(workdir) if old.cause == "removed" and old.refresh_blocker and not old.target else None


def _by_editing(verb: Action, code: CodeLocations, address: str) -> Advice:
    if code.ignored:
        blocker = Blocker("ignored", address, at=code.ignored[0])
        return Advice("review", Action("plan", verb.workdir, edit=code.literals, blocker=blocker), "")
    step = "Apply" if verb.verb == "apply" else "Update the output"  # a refresh evaluates outputs anew
    return Advice("apply", replace(verb, edit=code.literals, conditional=True), step)


def _across_states(copy: Copy, judgement: Judgement, verb: Action, after: tuple[Upstream, ...], facts: Facts) -> Advice:
    if copy.dependent.is_data:
        return Advice("apply", Action(), "A data source needs no repair, as every plan reads it again")
    # A data source may ask for the very id that has gone.
    reads = facts.reads_behind(copy.dependent, copy.value)
    rereads = bool(judgement.route) and not all(id_in(read.identity) for read in reads)
    if rereads:
        step = f"{verb.verb.capitalize()}{where(facts)}"
    elif data := next(facts.data_behind(copy.dependent, copy.value), None):
        step = f"{verb.verb.capitalize()} in {facts.target}, once {data.address} would read the new value"
    else:
        step = f"Correct the old value in the configuration of {facts.target}, and {verb.verb}"
    behind = None if after else facts.outdated(copy)
    ready = behind.route[-1] if behind and behind.successor else ""
    return Advice("apply", replace(verb, after=after, ready=ready, conditional=bool(after) or not rereads), step)
