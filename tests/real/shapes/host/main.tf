variable "subnet" {}
variable "elastic" { default = false }
variable "public" { default = null }

resource "aws_instance" "this" {
  ami                         = "ami-03cf127a"
  instance_type               = "t3.micro"
  subnet_id                   = var.subnet
  associate_public_ip_address = var.public
}

resource "aws_eip" "this" {
  count    = var.elastic ? 1 : 0
  instance = aws_instance.this.id
}

output "id" { value = aws_instance.this.id }
output "ip" { value = aws_instance.this.public_ip }
output "instance" { value = aws_instance.this }
output "best" { value = try(aws_eip.this[0].public_ip, aws_instance.this.public_ip) }
