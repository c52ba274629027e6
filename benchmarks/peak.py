"""How fast the device can multiply, in the form of ``workloads``."""

import ctypes
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.workloads import HIDDEN

# Enough independent sums to fill every unit, in the widest registers, with no memory to wait for.
_LOOP = """
#if defined(__AVX512F__)
enum { LANES = 16, SUMS = 24 };
#elif defined(__AVX__)
enum { LANES = 8, SUMS = 12 };
#else
enum { LANES = 4, SUMS = 24 };
#endif
typedef float vector __attribute__((vector_size(4 * LANES)));
volatile vector ends[SUMS];

double multiply_add(long times) {
    vector sums[SUMS], factor = ends[0] * 0 + 0.5f, addend = factor + 1;
    _Pragma("GCC unroll 24") for (int n = 0; n < SUMS; n++) sums[n] = ends[n];
    for (long time = 0; time < times; time++)
        _Pragma("GCC unroll 24") for (int n = 0; n < SUMS; n++) sums[n] = sums[n] * factor + addend;
    _Pragma("GCC unroll 24") for (int n = 0; n < SUMS; n++) ends[n] = sums[n];
    return 2.0 * LANES * SUMS * times;
}
"""
_TIMES = 10**8


def multiply_adds(folder):
    """Every core's float32 multiply-adds, with nothing else to do. No matrix product is faster."""
    options = [
        "-O2",
        "-march=native",
        "-ffp-contract=fast",
        "-shared",
        "-fPIC",
        "-x",
        "c",
        "-",
        "-o",
    ]
    subprocess.run(["cc", *options, folder / "peak.so"], input=_LOOP, text=True, check=True)
    loop, cores = ctypes.CDLL(str(folder / "peak.so")).multiply_add, os.cpu_count()
    loop.argtypes, loop.restype = [ctypes.c_long], ctypes.c_double

    def work():
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(loop, [_TIMES] * cores))

    return work, {"units": cores * _TIMES * loop(1)}


def on_gpu(precision):
    """Large square products, which stand for a GPU's peak at that precision."""
    import torch

    x = torch.randn(8192, 8192, dtype=getattr(torch, precision), device="cuda")
    times = 20 if precision == "float32" else 200

    def work():
        for _ in range(times):
            x @ x

    return work, {"units": times * 2 * 8192**3}


def products():
    """A CPU's bare matrix products, in whichever library, shape and threading is fastest here."""
    import torch

    from bertgan.backends.torch.products import Dense
    from bertgan.backends.torch.threads import side_by_side

    rows, shapes = 2**15, [(HIDDEN, 4 * HIDDEN), (4 * HIDDEN, HIDDEN)]

    @torch.no_grad()
    def products(layer, x, count):
        for _ in range(count):
            layer(x)
            yield

    def multiply(layer, x, jobs):
        side_by_side([products(layer, x, rows // len(x)) for _ in range(jobs)])

    def speed(way):
        start = time.perf_counter()
        way()
        return way.args[-1] / (time.perf_counter() - start)

    ways = [
        partial(multiply, layer, torch.randn(size, stock.in_features), jobs)
        for stock in (torch.nn.Linear(*shape) for shape in shapes)
        for layer in (stock, Dense(stock.weight, stock.bias, torch.float32))
        for size in (512, 2048)
        for jobs in {1, torch.get_num_threads()}
    ]
    best = max(ways, key=speed)
    return best, {"units": best.args[-1] * rows * 2 * 4 * HIDDEN**2}
