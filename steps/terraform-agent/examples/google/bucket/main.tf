# A private Cloud Storage bucket with versioning

resource "google_storage_bucket" "main" {
  name                        = "example-files"
  location                    = "EU"
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"

  versioning {
    enabled = true
  }
}
