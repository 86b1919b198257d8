"""What the sample can afford, decided before anything is trained."""
