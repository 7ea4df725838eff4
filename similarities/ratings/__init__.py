"""Ratings by people: combining raters, filling gaps, and choosing the pairs to rate."""
