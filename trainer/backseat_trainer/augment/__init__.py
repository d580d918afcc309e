"""Data augmentation: rules that make more samples from one. `BACKSEAT_AUGMENT` chooses which of them run."""
