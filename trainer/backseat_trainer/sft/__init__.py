"""The warm start: supervised fine-tuning (SFT) of a fresh adapter on demonstrations."""
