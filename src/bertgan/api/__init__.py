"""What users call: the functions and classes that ``bertgan`` exports."""
