"""Training a model, and what a trained model does."""
