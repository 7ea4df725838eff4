"""From labels to two-class problems, and from their decisions to the scores of the classes."""
