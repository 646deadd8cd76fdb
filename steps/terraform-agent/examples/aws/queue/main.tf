# An encrypted SQS queue for jobs

resource "aws_sqs_queue" "jobs" {
  name                      = "jobs"
  message_retention_seconds = 86400
  sqs_managed_sse_enabled   = true
}
