"""scikit-learn's contract around the kernel pipeline and the model."""
