"""Layouts of prepared objects that the measures on series, strings and sets share."""
