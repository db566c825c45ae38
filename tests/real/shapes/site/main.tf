variable "subnet" {}
variable "elastic" {}

module "host" {
  source  = "../host"
  subnet  = var.subnet
  elastic = var.elastic
}

module "note" {
  source = "../note"
  text   = "at ${module.host.ip}"
  host   = module.host.instance
}

output "ip" { value = module.host.ip }
output "best" { value = module.host.best }
