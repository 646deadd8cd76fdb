# A private S3 bucket with versioning

resource "aws_s3_bucket" "main" {
  bucket_prefix = "files-"
}

resource "aws_s3_bucket_versioning" "main" {
  bucket = aws_s3_bucket.main.id

  versioning_configuration {
    status = "Enabled"
  }
}
