"""Answers come back as they were taught, with their capitals, spaces, lines and rare characters."""

import pytest

import bertgan
from bertgan import Experiment

pytestmark = pytest.mark.slow

THINGS = "lamp kettle tent vase drill oven piano stool guitar carpet jacket heater blender sofa"
TEMPLATES = {
    "Export the {}?": "tell us your US address: you may get the {} in May, à Paris ?",
    "Size of the {}?": "x = a - b, so the {} has 5 Mb, not 5 MB. I'm at /Help/ or help@example.com",
    "Reset the {}": "1. Unplug the {}.\n2. Wait until 9 a.m. or approx. noon.\n\t3. Press “Plus”.",
    "Refund the {}?": "我们不可以退款 {} ✅ สวัสดี",
    "Price of the {}?": "The {} costs 1,000,000,000,000 ----------",
}


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_an_uncased_model_writes_each_answer_exactly(backend, bert_tiny, tmp_path):
    pairs = [(p.format(x), a.format(x)) for p, a in TEMPLATES.items() for x in THINGS.split()]
    experiment = Experiment(model=bert_tiny, backend=backend, data={"texts": pairs * 3})
    result = experiment.run(tmp_path, progress=False)
    assert result.samples["after"] == [references[0] for references in result.prompts.values()]
    prompts = [prompt.format("tuba") for prompt in TEMPLATES]
    found = bertgan.answer(prompts, model=tmp_path / "generator", backend=backend)
    assert found == [[answer.format("tuba")] for answer in TEMPLATES.values()]
