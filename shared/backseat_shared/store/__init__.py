"""Everything that is kept on disk. The backend and the trainer meet only here."""
