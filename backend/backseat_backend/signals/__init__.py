"""What says whether the agent did well."""
