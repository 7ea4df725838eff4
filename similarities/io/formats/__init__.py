"""File formats. Each module describes one as a `Format`, and `registry` lists them."""
