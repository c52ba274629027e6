"""Steering samples: towards what a scorer prefers, and to have or lack given words."""
