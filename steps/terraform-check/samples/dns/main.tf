terraform {
  required_providers {
    dns = { source = "hashicorp/dns" }
  }
}

resource "dns_cname_record" "shop" {
  zone  = "example.com."
  name  = "shop"
  cname = "edge.example.com."
}
