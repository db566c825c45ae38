"""The change to the configuration that keeps a problem from coming back."""

from reconciler.advice.actions import after_each_change
from reconciler.advice.locations import CodeLocations
from reconciler.advice.upstream import published_as
from reconciler.code.reading import reading
from reconciler.model.addresses import Address, block_of, quote, type_of
from reconciler.model.findings import PLACE, Cause, Prevention
from reconciler.model.judgements import Judgement
from reconciler.model.summaries import is_object, name_of_object
from reconciler.model.values import Ownership, is_ip_aws_name
from reconciler.state.copies import Copy
from reconciler.state.model import Resource
from reconciler.values.comparison import Comparison
from reconciler.values.eips import primary_interface
from reconciler.values.facts import Facts

_EIP_CAUSES = ("eip_attached", "eip_moved")
_STABLE_ADDRESS = "To end it, give the instance an aws_eip and read the EIP's public_ip or public_dns."
# It has been detached, or is on another interface, which may serve other traffic.
_KEEP_ATTACHED = "To end it, keep {eip} attached to {owner}, and read the EIP's public_ip where that address will do."
_REPLACED = "To end it, apply whatever reads {owner} each time it is replaced, or read a name that outlives it."
_CIRCULAR = "It cannot be read from {owner}, which depends on it, so look it up at run time or use a name."
_NEWER_PROVIDER = "If your AWS provider is older than 5.83, upgrade it, so that it foresees the restarts of an apply."
_Words = Prevention | str | None


def lead(*, future: bool) -> str:
    return "To avoid it" if future else "To end it"


def ignore_changes(attribute: str) -> str:
    return f"`lifecycle {{ ignore_changes = [{attribute}] }}`"


def for_cause(
    comparison: Comparison, cause: Cause, owner: str, new: str | None, old: str | None, *, elsewhere: str | None = None
) -> _Words:
    """`elsewhere` is the id of an owner that is not in the compared state."""
    if cause in _EIP_CAUSES:
        return _read_eip(_eip_here(comparison, new, old) or "aws_eip.NAME", owner)
    if cause == "removed" and new:
        return _REPLACED.format(owner=owner)
    if cause == "unknown" and (new or old):
        return after_each_change(owner)
    if cause == "removed":
        return f"To end it, remove or repoint whatever read {owner}, then run a full apply."
    resource = comparison.indexed.by_address.get(owner) if elsewhere is None else None
    if cause == "edited":
        if resource and resource.flag("private_ip_list_enabled"):
            return None
        return f"To end it, pin the addresses of {owner} in its configuration (private_ip_list on an interface)."
    if how := _for_host_with_eip(comparison, owner, elsewhere or "", resource):
        return how
    if cause == "eip_detached" and (eip := comparison.indexed.eip_with(old)):
        return _KEEP_ATTACHED.format(eip=eip.address, owner=owner)
    # Provider 6 gave every EC2 resource a `region`. Nothing in a state tells 5.82 from 5.83.
    watched = next(iter(comparison.resources), None)
    may_be_old = cause == "restarted" and elsewhere is None and watched and "region" not in watched.attributes
    return Prevention(_STABLE_ADDRESS, _NEWER_PROVIDER * bool(may_be_old))


def _for_host_with_eip(comparison: Comparison, owner: str, host_id: str, host: Resource | None) -> str | None:
    """None if neither a state nor EC2 gives it one. Only `host_id` is known of a host in another state."""
    compared = comparison.resources.get(host) if host else None
    ids = (compared.instance_id, primary_interface(compared.resource)) if compared else (host_id,)
    links = comparison.links.attached_to(*filter(None, ids))
    public_ip = compared.text("public_ip") if compared else ""
    if compared and compared.eips.at(public_ip):
        eip = comparison.indexed.eip_with(public_ip)
        return _read_eip(eip.address, owner) if eip else _read_instead(owner, "the public_ip of its Elastic IP")
    eip = comparison.indexed.eip_with(links[0].public_ip) if links else None
    return _KEEP_ATTACHED.format(eip=eip.address if eip else "its Elastic IP", owner=owner) if links else None


def for_copy(copy: Copy, judgement: Judgement, code: CodeLocations, given: _Words, facts: Facts) -> _Words:
    """`given` came with the action, and yields only to a typed-in value."""
    old = judgement.by_code or judgement.ownership
    assert old
    if code.literals and (how := _for_literal(copy, old, code, facts)):
        return how
    if old.seen_by == "data source":
        outlives = "or read a name or an IP that outlives it"
        return f"To end it, apply each time the result of {old.owner} changes, {outlives}."
    if old.target and copy.dependent.is_data and old.cause != "stopped":
        return None
    if old.seen_by == "output" and (published := published_as(copy, facts)):
        return after_each_change(published)
    if given and not old.target:
        return given
    if old.seen_by in ("guess", "rule"):
        return _for_guess(copy, old, facts) if old.seen_by == "guess" else None
    if old.was_replaced:
        return _REPLACED.format(owner=old.owner)
    if old.cause in _EIP_CAUSES and copy.value and not code.literals and (how := _for_eip(copy, old, code, facts)):
        return how
    elsewhere = (old.instance_id or old.owned.resource_id) if old.target else None
    return for_cause(facts.comparison, old.cause, old.owner, old.successor, old.value, elsewhere=elsewhere)


def _for_guess(copy: Copy, old: Ownership, facts: Facts) -> _Words:
    if copy.value:
        return facts.once(_for_hosts, old.owner, tuple(facts.host_records.hosts_behind(copy.dependent)))
    if old.owned.attribute != "public_ip":
        return None
    host = facts.comparison.resources[facts.resources[old.owner]]
    return for_cause(facts.comparison, old.cause, old.owner, str(host.now("public_ip")), None)


def _for_hosts(facts: Facts, owner: str, blocks: tuple[str, ...]) -> str:
    """For the likely owners of a value. With no past, nothing shows that their EIPs came after it was read."""
    by_block = facts.host_records.hosts
    hosts = [host.resource for block in blocks or by_block for host in by_block[block]]
    hosts = [host for host in hosts if owner in (host.address, host.block)] or hosts
    hows = [_for_host_with_eip(facts.comparison, host.address, "", host) for host in hosts]
    if not any(hows):
        return _STABLE_ADDRESS
    if not all(hows):
        return "To end it, read the public_ip or public_dns of the instance's aws_eip, and add one if it has none."
    return str(hows[0]) if len(hows) == 1 else "To end it, read the public_ip or public_dns of each instance's EIP."


def _for_literal(copy: Copy, old: Ownership, code: CodeLocations, facts: Facts) -> _Words:
    owner, attribute = old.owner, old.owned.attribute
    if old.cause in _EIP_CAUSES and (eip := _eip(old, facts)):
        owner, attribute = eip, "public_ip"
    elif not (old.successor and old.seen_by == "state"):
        return None
    if attribute in ("public_ip", "private_ip") and copy.token.is_hostname:
        attribute = attribute.replace("_ip", "_dns")
    if old.target:
        how = _from_other_state(copy, old, Address.parse(owner), attribute, facts)
    elif _would_be_circular(copy, owner, facts):
        return _CIRCULAR.format(owner=owner)
    else:
        how, _ = _how(facts, copy.dependent.addr, Address.parse(owner), attribute)
    return Prevention(f"So that it cannot recur, have {PLACE} read it from its owner: {how}.", at=code.to_change)


def _for_eip(copy: Copy, old: Ownership, code: CodeLocations, facts: Facts) -> _Words:
    name = _eip(old, facts)
    if old.target:
        named = _in_words(Address.parse(name), "public_ip") if name else "the Elastic IP's public_ip"
        return _read_instead(old.owner, f"{named}, in {old.target}")
    if not name:
        return None
    if _would_be_circular(copy, name, facts):
        links = facts.comparison.links.of_eip(facts.resources[name].id, "")
        if any(link.type == "aws_eip_association" for link in links):
            return _CIRCULAR.format(owner=name)
        return f"To end it, attach {name} with an aws_eip_association, so that this can read its public_ip."
    eip = Address.parse(name)
    text = _read_instead(old.owner, *_how(facts, copy.dependent.addr, eip, "public_ip"))
    # Where the value is handed from module to module, it is simplest to change what is handed on.
    if (
        code.reads
        and copy.dependent.addr.parent != eip.parent == Address.parse(old.owner).parent
        and eip.keys[-1] is None
    ):
        return Prevention(text, f"Or write {eip.local}.public_ip at {PLACE}.", code.to_change)
    return text


def _how(facts: Facts, reader: Address, owner: Address, attribute: str, *path: str) -> tuple[str, bool]:
    """The expression or else, in words, what it takes to have one; and whether it is an expression."""
    graph, named = facts.graph, _in_words(owner, ".".join((attribute, *path)))
    if not (graph and graph.block(owner) and graph.block(reader)):
        in_root = len(reader.names) == len(owner.names) == 1
        return (".".join((str(owner), attribute, *path)), True) if in_root else (named, False)
    found = reading(graph, reader, owner, attribute, *path)
    if isinstance(found, str):
        return found, True
    return f"{named}, for which module.{'.module.'.join(found.module.names)} needs an {found.block}", False


def _from_other_state(copy: Copy, old: Ownership, owner: Address, attribute: str, facts: Facts) -> str:
    """Through an output or an object that has exactly the new value, and by the kind of hand-off that is in use."""
    new, summary = copy.token.respell(old.successor), facts.index.summaries[old.target]
    having = [name for name, value in facts.index.unstored(old.target).published().items() if new and value == new]
    objects = {name_of_object(identity): each.address for identity, each in summary.published.items()}
    name = next((each for each in having if each not in objects), None)
    every = [read for read, target in facts.publishers.items() if target == old.target]
    reads = [read for read in every if not is_object(read.identity)]
    if name and reads and reads[0].fed:  # a `dependency` cannot be named in a module
        return f"a variable that `inputs` sets to the output {quote(name)} of {reads[0].reader.address}"
    if name and reads:
        return _how(facts, copy.dependent.addr, Address.parse(reads[0].reader.address), reads[0].attribute, name)[0]
    for read in (read for read in every if is_object(read.identity) and name_of_object(read.identity) in having):
        if read.reader.text(read.attribute):
            return _how(facts, copy.dependent.addr, read.reader.addr, read.attribute)[0]
    if not reads and (published := next((objects[each] for each in having if each in objects), None)):
        return f"{published} of {old.target}, through a data source"
    if every and not reads:
        return f"{_in_words(owner, attribute)}, handed over from {old.target} as for {every[0].reader.address}"
    if name:
        return f"the output {quote(name)} of {old.target}, through a terraform_remote_state"
    also = "" if reads else " and a terraform_remote_state here"
    return f"{_in_words(owner, attribute)}, which needs an output in {old.target}{also}"


def _eip(old: Ownership, facts: Facts) -> str | None:
    if not old.target:
        return _eip_here(facts.comparison, old.successor, old.value)
    owners = (each for ip in (old.successor, old.value) if ip for each in facts.index.ip_owners[ip])
    return next((each.owner for each in owners if each.owned.type == "aws_eip" and each.target == old.target), None)


def _eip_here(comparison: Comparison, *ips: str | None) -> str | None:
    hosts = (host for name in ips if is_ip_aws_name(name) for host in comparison.owners.get(name, ()))
    ips = (*ips, *(ip for host in hosts for ip in comparison.ips_now[host]))
    managed = (eip.address for eip in map(comparison.indexed.eip_with, ips) if eip)
    declared = (link.resource for ip in ips if ip for link in comparison.links.of_eip("", ip))
    return next(managed, None) or next(declared, None)


def _would_be_circular(copy: Copy, owner: str, facts: Facts) -> bool:
    resource = facts.resources.get(owner)
    return resource is not None and block_of(copy.dependent.address) in (resource.block, *resource.dependencies)


def _in_words(address: Address, attribute: str) -> str:
    """An address with a module in it is no expression, so the two are named apart."""
    return f"the {attribute} of {address.local} in {str(address.parent) or 'the root module'}"


def _read_eip(name: str, owner: str) -> str:
    eip = Address.parse(name)
    is_in_root = not eip.parent.names
    return _read_instead(owner, f"{eip}.public_ip" if is_in_root else _in_words(eip, "public_ip"), is_in_root)


def _read_instead(owner: str, eip: str, is_expression: bool = False) -> str:
    if not is_expression:
        return f"To end it, wherever {owner}'s public address is read, read {eip}."
    also = " (or its public_dns)" * (type_of(eip) == "aws_eip")
    return f"To end it, read {eip}{also} wherever {owner}'s public address is read."
