# A key vault for secrets, with purge protection

provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "main" {
  name     = "vault"
  location = "westeurope"
}

data "azurerm_client_config" "current" {}

resource "azurerm_key_vault" "main" {
  name                     = "example-secrets"
  resource_group_name      = azurerm_resource_group.main.name
  location                 = azurerm_resource_group.main.location
  tenant_id                = data.azurerm_client_config.current.tenant_id
  sku_name                 = "standard"
  purge_protection_enabled = true
}
