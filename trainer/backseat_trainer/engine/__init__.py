"""What all the training methods share: batches, the gradient step, the training loop and the gate."""
