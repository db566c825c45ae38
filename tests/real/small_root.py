"""A root with a stale output and no provider to load, so that a whole refresh takes about a second.

Its output is built from another state's, as a host name that nothing owns: a suspicion that a plan confirms.
"""

import json

from tests.support import builders

OLD, NEW = (f"ssh {builders.public_dns(ip)}" for ip in (builders.OLD, builders.NEW))
PASSWORD = "correct-horse-battery-9"

NETWORK = """\
data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "network.json" }
}
"""

HCL = f"""
variable "name" {{
  default = "shop"
}}

{NETWORK}
resource "terraform_data" "database" {{
  input = sensitive("{PASSWORD}")
}}

output "ssh" {{
  value = "ssh ec2-${{data.terraform_remote_state.network.outputs.dashed}}.compute-1.amazonaws.com"
}}

output "name" {{ value = var.name }}
"""


def set_address(root, ip):
    upstream = builders.state(outputs={"dashed": ip.replace(".", "-")}) | {"terraform_version": "1.5.7"}
    root.write("network.json", json.dumps(upstream))


def apply_then_move(root, *flags):
    set_address(root, builders.OLD)
    root.apply(*flags)
    set_address(root, builders.NEW)
    return root
