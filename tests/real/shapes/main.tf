# Many ways to move an address and to read one. Step 1 plans with ids unknown, and step 2 with ids known.
variable "step" { default = 1 }

resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }

resource "aws_subnet" "main" {
  vpc_id                  = aws_vpc.main.id
  cidr_block              = "10.0.1.0/24"
  map_public_ip_on_launch = true
}

resource "aws_instance" "one" {
  for_each      = toset(["first", "late", "loses", "swaps", "from", "to", "nic", "second", "replaced", "idle"])
  ami           = "ami-03cf127a"
  instance_type = "t3.micro"
  subnet_id     = aws_subnet.main.id
  user_data     = each.key == "replaced" ? "# ${var.step}" : null

  user_data_replace_on_change = true
}

resource "terraform_data" "each" {
  for_each = aws_instance.one
  input    = each.value.public_ip
}

# Gains, losses and swaps.
resource "aws_eip" "first" { instance = aws_instance.one["first"].id }
resource "aws_eip" "replaced" { instance = aws_instance.one["replaced"].id }
resource "aws_eip" "pool" { for_each = toset(["late", "old", "new", "moves", "second"]) }

resource "aws_eip_association" "late" {
  count         = var.step - 1
  instance_id   = aws_instance.one["late"].id
  allocation_id = aws_eip.pool["late"].id
}

resource "aws_eip" "loses" {
  count    = 2 - var.step
  instance = aws_instance.one["loses"].id
}

resource "aws_eip_association" "swaps" {
  instance_id   = aws_instance.one["swaps"].id
  allocation_id = aws_eip.pool[var.step == 1 ? "old" : "new"].id
}

resource "aws_eip_association" "moves" {
  instance_id   = var.step == 1 ? aws_instance.one["from"].id : aws_instance.one["to"].id
  allocation_id = aws_eip.pool["moves"].id
}

resource "aws_eip" "nic" { network_interface = aws_instance.one["nic"].primary_network_interface_id }

resource "aws_network_interface" "second" {
  subnet_id = aws_subnet.main.id

  attachment {
    instance     = aws_instance.one["second"].id
    device_index = 1
  }
}

resource "aws_eip_association" "second" {
  network_interface_id = aws_network_interface.second.id
  allocation_id        = aws_eip.pool["second"].id
}

# Counts, splats and whole objects.
resource "aws_instance" "www" {
  count         = 2
  ami           = "ami-03cf127a"
  instance_type = "t3.micro"
  subnet_id     = aws_subnet.main.id

  provisioner "local-exec" { command = "echo ${self.private_ip}" }
}

resource "aws_eip" "www" {
  count    = var.step
  instance = aws_instance.www[count.index].id
}

resource "terraform_data" "counted" {
  count = 2
  input = aws_instance.www[count.index].public_ip
}

output "www0" { value = aws_instance.www[0].public_ip }
output "www1" { value = aws_instance.www[1].public_dns }
output "splat" { value = aws_instance.www[*].public_ip }
output "ids" { value = aws_instance.www[*].id }
output "private_ips" { value = aws_instance.www[*].private_ip }
output "types" { value = aws_instance.www[*].instance_type }
output "whole" { value = aws_instance.www[1] }
output "fleet" { value = aws_instance.www }
output "eips" { value = aws_eip.www[*].public_ip }
output "moving" { value = aws_eip.pool["moves"].public_ip }
output "encoded" { value = base64encode("host ${aws_instance.one["late"].public_ip}") }

output "login" {
  value     = "admin:hunter2@${aws_instance.one["late"].public_dns}"
  sensitive = true
}

# Modules.
module "site" {
  source   = "./site"
  for_each = { a = 1, b = 2 }
  subnet   = aws_subnet.main.id
  elastic  = var.step >= each.value
}

module "plain" {
  source = "./host"
  count  = 2
  subnet = aws_subnet.main.id
}

resource "aws_eip" "plain" {
  count    = var.step
  instance = module.plain[count.index].id
}

output "site_a" { value = module.site["a"].ip }
output "site_b" { value = module.site["b"].ip }
output "site_best" { value = [module.site["a"].best, module.site["b"].best] }
output "plain" { value = module.plain[*].ip }
output "plain_ids" { value = module.plain[*].id }

# Blocks, locals and values that another resource passes on.
locals {
  first = aws_instance.one["first"].public_ip
  late  = aws_instance.one["late"].public_ip
}

resource "aws_security_group" "block" {
  vpc_id = aws_vpc.main.id

  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["${aws_instance.one["first"].public_ip}/32", "${aws_instance.one["late"].public_ip}/32"]
  }
}

resource "aws_security_group" "dynamic" {
  vpc_id = aws_vpc.main.id

  dynamic "ingress" {
    for_each = [aws_instance.one["first"].public_ip, aws_instance.one["late"].public_ip]
    content {
      from_port   = 22
      to_port     = 22
      protocol    = "tcp"
      cidr_blocks = ["${ingress.value}/32"]
    }
  }
}

resource "terraform_data" "local_first" { input = local.first }
resource "terraform_data" "local_late" { input = local.late }
output "local_late" { value = "at ${local.late}" }
output "relayed" { value = terraform_data.each["first"].output }

resource "terraform_data" "provisioned" {
  provisioner "local-exec" { command = "echo ${aws_instance.one["first"].public_ip} ${aws_instance.one["late"].public_ip}" }
}

# Data sources.
data "aws_iam_policy_document" "from" {
  statement {
    actions   = ["s3:GetObject"]
    resources = ["*"]

    condition {
      test     = "IpAddress"
      variable = "aws:SourceIp"
      values   = [aws_instance.one["first"].public_ip, aws_instance.one["late"].public_ip]
    }
  }
}

resource "terraform_data" "policy" { input = data.aws_iam_policy_document.from.json }

data "aws_instance" "cured" {
  instance_id = aws_instance.www[var.step - 1].id
  depends_on  = [aws_eip.www]
}

data "aws_instance" "early" { instance_id = aws_instance.www[1].id }

output "cured" { value = data.aws_instance.cured.public_ip }
output "early" { value = data.aws_instance.early.public_ip }

# The order of an interface's addresses.
resource "aws_network_interface" "set" {
  subnet_id   = aws_subnet.main.id
  private_ips = ["10.0.1.9", "10.0.1.10"]
}

resource "aws_network_interface" "counted" {
  subnet_id         = aws_subnet.main.id
  private_ips_count = 2
}

output "set_first" { value = tolist(aws_network_interface.set.private_ips)[0] }
output "set_whole" { value = aws_network_interface.set.private_ips }
output "counted_list" { value = tolist(aws_network_interface.counted.private_ips) }
output "counted_whole" { value = aws_network_interface.counted.private_ips }
