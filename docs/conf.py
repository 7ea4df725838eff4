"""Sphinx's settings for `make docs`."""

project = "simsvc"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "literal"
myst_heading_anchors = 3

autodoc_default_options = {"members": True, "imported-members": True}
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False
napoleon_use_rtype = False

html_theme = "furo"
html_title = "simsvc"
html_show_copyright = False
html_copy_source = False


def without_repeats(app, what, name, member, skip, options):
    """Leave out scikit-learn's plumbing, and the members that `Measure` describes for all."""
    from similarities import Measure

    if what != "class":
        return None
    if name.endswith("_request") or "metadata" in name:
        return True
    if hasattr(Measure, name) and str(getattr(member, "__module__", "")).startswith("similarities"):
        return skip or member.__qualname__ != f"Measure.{name}"
    return None


def setup(app):
    app.connect("autodoc-skip-member", without_repeats)
