# A Cloud SQL PostgreSQL database with backups

resource "google_sql_database_instance" "main" {
  name             = "app"
  database_version = "POSTGRES_15"
  region           = "europe-west1"

  settings {
    tier = "db-f1-micro"

    backup_configuration {
      enabled = true
    }
  }
}
