"""Where settings become adapters, with a file for each job."""
