terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 6.0" }
  }
}

variable "environment" {
  type    = string
  default = "staging"
}

module "assets" {
  source = "./modules/assets"
  name   = "shop-assets-${var.enviroment}"
}

resource "aws_security_group" "bastion" {
  name = "shop-bastion"

  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_db_instance" "orders" {
  engine            = "postgres"
  instance_class    = "db.t4g.micro"
  allocated_storge  = 20
  username          = "shop"
  password          = "correct-horse"
  storage_encrypted = false
}
