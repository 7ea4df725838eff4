"""Where proximities come from, how they are cleaned, and how new objects get theirs."""
