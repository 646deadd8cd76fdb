# A Linux web app on an App Service plan, with HTTPS only

provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "main" {
  name     = "web"
  location = "westeurope"
}

resource "azurerm_service_plan" "main" {
  name                = "web"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  os_type             = "Linux"
  sku_name            = "B1"
}

resource "azurerm_linux_web_app" "main" {
  name                = "example-web"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  service_plan_id     = azurerm_service_plan.main.id
  https_only          = true

  site_config {}
}
