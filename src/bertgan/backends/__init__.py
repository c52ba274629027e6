"""Adapters that do the tensor work. A framework is imported only when a model is needed."""
