"""What the dashboard reads. Its queries must stay quick as the store grows."""
