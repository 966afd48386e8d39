"""Training by backprop: losses, optimisers, the chain rule and the training loop."""
