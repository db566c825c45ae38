"""A record in Route 53 that points at a released IP, and that no state records so."""

import json
from collections.abc import Iterator, Sequence

from reconciler.advice import actions
from reconciler.advice.changes import with_change
from reconciler.advice.safety import renamed_within
from reconciler.advice.wording import happened
from reconciler.checks.findings import of_old_value
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import Finding, Summary
from reconciler.model.live import RecordKey, Zone
from reconciler.model.values import Ownership, Token
from reconciler.values.facts import Facts
from reconciler.values.released import forgotten, is_given_up, is_released

_MOST_NAMED = 3
_PREVENTION = (
    "To end it, manage the record in an aws_route53_record that reads an aws_eip's public_ip, "
    "so that it changes and goes with the address."
)


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    yield from (each for each in facts.earlier if each.live_dns == "dangling" and _stands(each, facts))
    for old in facts.summary.old_values if facts.zones else ():
        # A private address is ours only inside its own VPC.
        zones = (zone for zone in facts.zones.values() if old.network in (None, *(zone.networks or ())))
        for zone, key in ((each, key) for each in zones for key in each.pointing_at.get(old.value, ())):
            # Where a state records the old address too, its own finding has said it all.
            if is_released(old, facts.comparison) and not (
                facts.new_owners(old) or facts.index.declares(key, old.value)
            ):
                yield _dangling(zone, key, old._replace(target=""), facts)


def _stands(seen: Finding, facts: Facts) -> bool:
    """While Route 53 cannot be read, or still serves the IP and the past that showed it released has been lost."""
    lost, zones = forgotten(seen, facts), facts.zones.values()
    served = (k for ip in lost for z in zones for k in z.pointing_at.get(ip, ()) if not facts.index.declares(k, ip))
    return facts.dns_failed or any(key.name == seen.dns_name for key in served)


def _dangling(zone: Zone, key: RecordKey, old: Ownership, facts: Facts) -> Finding:
    token = Token(old.value, zone.pointing_at[old.value][key])
    managed, actual, aliases = facts.indexed.dns_records.get(key), token.respell(old.successor), _aliases_of(zone, key)
    if old.cause == "stopped":
        advice = actions.start_instance(old.instance_id, old.owned.region)
    elif managed:
        block = renamed_within(managed.address, [old.value])
        advice = actions.apply(facts.options.workdir, "Apply to put the record back", address=block)
    elif manager := facts.index.manager_of(key):
        advice = actions.run(f"Apply in {manager}, which manages {key.name}, to put the record back")
    else:
        step = f"Point {key.name} at {actual}" if actual else f"Take {token.text} out of {key.name}"
        advice = actions.run(step, *_change_command(zone, key, token.text, actual), prevention=_PREVENTION)
    member = f" ({key.set_id})" if key.set_id else ""
    reason = f", which was {old.owner}'s until {happened(old)}; whoever gets that address next receives the traffic."
    also = (f"Aliases lead there too: {', '.join(aliases[:_MOST_NAMED])}.",) * bool(aliases)
    summary = Summary(f"In Route 53, {key.type} {key.name}{member} points at ", token.text, reason, also)
    address, attribute = (managed.address, "records") if managed else (f"route53:{'/'.join(filter(None, key))}", None)
    fields = of_old_value(token, old, facts)
    fields |= {"live_dns": "dangling", "released": is_given_up(old.value, facts)}
    fields |= {"dns_name": None if managed and managed.sensitive & {"name", "fqdn"} else key.name, "aliases": aliases}
    found = RULE.finding(address, attribute, summary, advice, facts.options, harm="exposed", **fields)
    return with_change(found, old.owner, facts)


def _aliases_of(zone: Zone, key: RecordKey) -> tuple[str, ...]:
    """Mending the record mends these, so they are no findings of their own."""
    names = [key.name]
    for name in names:
        names += [alias for alias in dict.fromkeys(zone.aliases.get((name, key.type), ())) if alias not in names]
    return tuple(names[1:])


def _change_command(zone: Zone, key: RecordKey, old: str, new: str | None) -> list[str]:
    """Deleting the exact record first makes Route 53 refuse the whole change if someone has edited it since."""
    record = zone.records[key]
    values = (new if item["Value"].rstrip(".") == old else item["Value"] for item in record["ResourceRecords"])
    changes = [{"Action": "DELETE", "ResourceRecordSet": record}]
    if kept := [{"Value": value} for value in dict.fromkeys(values) if value]:
        changes.append({"Action": "CREATE", "ResourceRecordSet": record | {"ResourceRecords": kept}})
    batch = json.dumps({"Changes": changes}, separators=(",", ":"))
    return ["aws", "route53", "change-resource-record-sets", "--hosted-zone-id", zone.id, "--change-batch", batch]


RULE = FindingRule("dangling-record", _find)
