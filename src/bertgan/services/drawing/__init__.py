"""What every use case that draws text shares."""
