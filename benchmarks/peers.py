"""Other runtimes for a CPU, each at its best, in the form of ``workloads``."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.workloads import LENGTH

ROWS, STEPS = 48, 3
PLAIN, FUSED, ROUNDED = "bert.onnx", "fused.onnx", "int8.onnx"


def export(models):
    """Write the model with its head at some sites of each row, and ONNX Runtime's fusion of it."""
    import torch
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_model
    from transformers import BertForMaskedLM

    class AtSites(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.stock = BertForMaskedLM.from_pretrained(
                models / "bert", attn_implementation="eager"
            )

        def forward(self, ids, sites):
            x = self.stock.bert.encoder(self.stock.bert.embeddings(ids)).last_hidden_state
            return self.stock.cls(x.gather(1, sites[..., None].expand(-1, -1, x.shape[2])))

    class Attention(torch.autograd.Function):
        """The optimiser does not recognise transformers 5's attention, so it is fused here."""

        @staticmethod
        def forward(_, x, weight, bias, heads):
            return x.clone()  # only its shape is traced

        @staticmethod
        def symbolic(graph, x, weight, bias, heads):
            fused = graph.op("com.microsoft::Attention", x, weight, bias, num_heads_i=heads)
            return fused.setType(x.type())

    def fuse(attention):
        parts = attention.query, attention.key, attention.value
        weight = torch.cat([part.weight.detach() for part in parts]).T.contiguous()
        inputs = weight, torch.cat([part.bias.detach() for part in parts])
        heads = attention.num_attention_heads
        attention.forward = lambda x, *_, **__: (Attention.apply(x, *inputs, heads), None)

    model, ids = AtSites().eval(), torch.tensor(_blank(2))
    example, axes = (
        (ids, torch.tensor([[1], [2]])),
        {"ids": {0: "rows"}, "sites": {0: "rows", 1: "count"}},
    )
    options = {"input_names": list(axes), "dynamic_axes": axes, "dynamo": False}
    torch.onnx.export(model, example, models / PLAIN, **options)
    np.save(models / "logits.npy", model(*example).detach().numpy())
    for layer in model.stock.bert.encoder.layer:
        fuse(layer.attention.self)
    torch.onnx.export(model, example, models / FUSED, **options)
    fusions = FusionOptions("bert")
    fusions.enable_embed_layer_norm = False  # it fails on attention that has no mask
    fused = optimize_model(str(models / FUSED), "bert", optimization_options=fusions, opt_level=0)
    fused.save_model_to_file(str(models / FUSED))


def onnx_runtime(models, precision="float32", examples=None):
    """Gives a function from a number of threads to the model. In int8 it quantises dynamically."""
    import onnxruntime
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic

    path = models / (ROUNDED if precision == "int8" else FUSED)
    if not path.exists():
        kinds, how = ["MatMul", "Attention"], {"DefaultTensorType": TensorProto.FLOAT}
        # Weights of 8 bits overflow on a CPU without VNNI. Those of 7 take the same kernels.
        scales = {"per_channel": True, "reduce_range": True}
        quantize_dynamic(models / FUSED, path, kinds, **scales, extra_options=how)

    def session(threads):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        loaded = onnxruntime.InferenceSession(path, options)
        return lambda inputs: loaded.run(None, inputs)[0]

    return session


def open_vino(models, precision="float32", examples=None):
    """Likewise. In int8, NNCF's recipe for transformers calibrates it on some example inputs."""
    # The converter, and NNCF, would report their use over the network.
    sys.modules["openvino.tools.ovc"] = sys.modules["openvino_telemetry"] = None
    os.environ["NNCF_CI"] = "1"
    import openvino

    model = openvino.Core().read_model(models / PLAIN)
    if precision == "int8":
        import nncf

        ids = np.random.default_rng(0).integers(1000, 30_000, (8, 1, LENGTH + 2))
        examples = examples or [{"ids": row, "sites": np.ones((1, 1), int)} for row in ids]
        how = {"model_type": nncf.ModelType.TRANSFORMER, "subset_size": len(examples)}
        model = nncf.quantize(model, nncf.Dataset(examples), **how)

    def session(threads):
        hint = "bf16" if precision == "bfloat16" else "f32"
        options = {"INFERENCE_PRECISION_HINT": hint, "NUM_STREAMS": os.cpu_count() // threads}
        loaded = openvino.compile_model(model, "CPU", options)
        return lambda inputs: loaded.create_infer_request().infer(inputs)[0]

    return session


def _blank(rows):
    return np.array([[101, *[103] * LENGTH, 102]] * rows)


def gibbs(models, runtime, precision):
    """Gibbs steps with all the cores on one batch, or with a share of it each if that is faster."""
    session, expected = runtime(models, precision), np.load(models / "logits.npy")

    def steps(logits, rows):
        ids, rng = _blank(rows), np.random.default_rng(0)
        for site in range(1, STEPS + 1):
            found = logits({"ids": ids, "sites": np.full((rows, 1), site)})[:, 0]
            totals = np.exp(found - found.max(1, keepdims=True)).cumsum(1)
            ids[:, site] = (totals < rng.random((rows, 1)) * totals[:, -1:]).sum(1)

    def way(threads):
        logits, jobs = session(threads), os.cpu_count() // threads
        found = logits({"ids": _blank(2), "sites": np.array([[1], [2]])})
        if precision == "float32":
            np.testing.assert_allclose(found, expected, atol=1e-3)
        else:  # ``rounding`` measures how near they are, with real weights
            assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.9
        rows = list(map(len, np.array_split(range(ROWS), jobs)))

        def work():
            with ThreadPoolExecutor(jobs) as pool:
                list(pool.map(steps, [logits] * jobs, rows))

        return work

    def seconds(work):
        work()
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(map(way, {1, os.cpu_count()}), key=seconds), {"units": ROWS * STEPS}


LABELS = {onnx_runtime: "ONNX Runtime", open_vino: "OpenVINO"}
#: ONNX Runtime has no products in bfloat16 on x86.
WAYS = [(onnx_runtime, "float32"), (onnx_runtime, "int8")]
WAYS += [(open_vino, precision) for precision in ("float32", "bfloat16", "int8")]
