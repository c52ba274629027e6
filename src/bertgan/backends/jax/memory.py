"""How much memory a device has left."""

import jax

# This size is assumed under JAX's "platform" allocator, which keeps no statistics.
_UNKNOWN = 8 * 2**30


def total_memory(device: jax.Device) -> int:
    """Return the bytes that JAX may use on a GPU, or 0 on a CPU."""
    if device.platform == "cpu":
        return 0
    return int((device.memory_stats() or {}).get("bytes_limit", _UNKNOWN))


def free_memory(device: jax.Device) -> int:
    """Return the bytes that this process can still take on a GPU, or 0 on a CPU."""
    return max(0, total_memory(device) - int((device.memory_stats() or {}).get("bytes_in_use", 0)))
