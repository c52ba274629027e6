"""The use cases. Each takes a request, and joins the domain to the adapters."""
