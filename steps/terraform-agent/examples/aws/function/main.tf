# A Lambda function with its IAM role

resource "aws_iam_role" "main" {
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "lambda.amazonaws.com" }
    }]
  })
}

resource "aws_lambda_function" "main" {
  function_name = "worker"
  role          = aws_iam_role.main.arn
  runtime       = "python3.13"
  handler       = "main.handle"
  filename      = "worker.zip"
}
