# A Compute Engine instance (a virtual machine) in its own VPC network

resource "google_compute_network" "main" {
  name = "main"
}

resource "google_compute_instance" "main" {
  name         = "worker"
  machine_type = "e2-small"
  zone         = "europe-west1-b"

  boot_disk {
    initialize_params {
      image = "debian-cloud/debian-12"
    }
  }

  network_interface {
    network = google_compute_network.main.id
  }
}
