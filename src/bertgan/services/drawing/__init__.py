"""The setup that the services share for sampling: batch sizes, samplers and steering."""
