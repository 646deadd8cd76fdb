# An EC2 instance (a virtual machine) with an encrypted disk

variable "ami" {
  type = string
}

resource "aws_instance" "main" {
  ami           = var.ami
  instance_type = "t3.micro"

  root_block_device {
    encrypted = true
  }

  metadata_options {
    http_tokens = "required"
  }
}
