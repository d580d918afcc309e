"""What the dashboard reads. No query here takes longer as the store grows."""
