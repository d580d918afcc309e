"""What the user taught, as rules that can be recalled on another page."""
