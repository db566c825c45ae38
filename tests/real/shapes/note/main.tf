variable "text" {}
variable "host" {}

resource "terraform_data" "text" { input = var.text }
resource "terraform_data" "dns" { input = var.host.public_dns }
resource "terraform_data" "private" { input = var.host.private_ip }
