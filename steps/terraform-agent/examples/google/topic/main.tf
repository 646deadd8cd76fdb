# A Pub/Sub topic with a subscription, as a queue for jobs

resource "google_pubsub_topic" "jobs" {
  name = "jobs"
}

resource "google_pubsub_subscription" "workers" {
  name                 = "workers"
  topic                = google_pubsub_topic.jobs.id
  ack_deadline_seconds = 60
}
