"""T5-small and DistilGPT2, each beside its peers, in the form of ``workloads``.

The models have random weights, and the pairs are those of ``answering``. Both sides use float32.
"""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from benchmarks import answering
from benchmarks.answering import ANSWER, BEAM, END, STEP, UPDATE, stock_writer
from bertgan import Experiment
from bertgan.bootstrap import load_backend
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.decoding.search import Search
from bertgan.domain.gan.discriminator import TextDiscriminator
from bertgan.domain.gan.objective import GROUP, GroupPolicyGradient
from bertgan.domain.gan.prompts import Asked
from bertgan.domain.gan.sampling import FOR_ANSWERS, Rollouts
from bertgan.domain.noise import Stream
from bertgan.domain.template import Template
from bertgan.domain.training.adversary import new_head
from bertgan.ports.text import Vocabulary

TOKENS = {"t5": 32128, "distilgpt2": 50257}
# The reward model has BERT-Tiny's shape. It folds the generator's ids into its own vocabulary.
REWARD_WIDTH, REWARD_TOKENS = 128, 30000


def save_models(folder):
    from transformers import GPT2Config, GPT2LMHeadModel, T5Config, T5ForConditionalGeneration

    from tests.toys import save_random_bert

    ends = {"eos_token_id": END, "pad_token_id": 0}
    t5 = T5ForConditionalGeneration(T5Config(decoder_start_token_id=0, **ends))
    t5.save_pretrained(folder / "t5")
    GPT2LMHeadModel(GPT2Config(n_layer=6, **ends)).save_pretrained(folder / "distilgpt2")
    shape = {"hidden_size": REWARD_WIDTH, "intermediate_size": 512, "num_attention_heads": 2}
    save_random_bert(folder / "reward", num_hidden_layers=2, **shape)


def _template(name):
    frame = (
        ([], [END], 0, END, 512, "encoder") if name == "t5" else ([], [], END, END, 512, "causal")
    )
    return Template(*frame, allowed=np.ones(TOKENS[name], bool))


def _backend():
    return load_backend(Experiment(precision="float32", training={"precision": "float32"}).config)


def tune(models, name):
    backend = _backend()
    generator = backend.generator(models / name)
    return answering.learning_pairs(generator, _template(name), TOKENS[name], backend.gpu_memory)


def answer(models, name):
    backend = _backend()
    search = Search(backend.sampler(models / name), _template(name), ANSWER, as_transformers=True)
    asked = answering.prompts(backend.gpu_memory)

    def work():
        found = search.best(asked, BEAM)
        assert {max(len(each.ids) for each in answers) for answers in found} == {ANSWER}

    return work, {"units": len(asked)}


def generate(models, name):
    import torch

    model = stock_writer(models, name)
    asked = [[*prompt, END] for prompt in answering.prompts(model.device.type == "cuda")]
    ids = torch.tensor(asked, device=model.device)

    def work():
        how = {"num_beams": BEAM, "max_new_tokens": ANSWER}
        found = model.generate(ids, attention_mask=torch.ones_like(ids), **how)
        assert found.shape[1] == ANSWER + (1 if name == "t5" else ids.shape[1])

    return work, {"units": len(ids)}


def _spelt(ids, prompt=""):
    return " ".join(map(str, ids))


def _for_reward(texts):
    return [[int(word) % REWARD_TOKENS for word in text.split()] for text in texts]


def _practised(on_gpu):
    return answering.examples(on_gpu)[: 20 if on_gpu else 4]


def policy_step(models):
    """Draw, reward and learn. The reward model also takes a step, which TRL's does not."""
    backend = _backend()
    generator, on_gpu = backend.generator(models / "distilgpt2"), backend.gpu_memory
    asked = [Asked(_spelt(p), p, [*map(_spelt, answers)]) for p, answers in _practised(on_gpu)]
    search = Search(generator.sampler(), _template("distilgpt2"), ANSWER, shortest=ANSWER)
    head = 100 * new_head(Stream(0), REWARD_WIDTH)  # an answer with no advantage would be skipped
    classifier = backend.discriminator(models / "reward", head)
    vocabulary = Vocabulary(101, END, 103, 0, 100, np.ones(REWARD_TOKENS, bool))
    batches = partial(AdaptiveBatchSize, GROUP * len(asked))
    objective = GroupPolicyGradient(
        practice=lambda *_: asked,
        rollouts=Rollouts(search, SimpleNamespace(decode=_spelt), batches()),
        discriminator=TextDiscriminator(classifier, _for_reward, vocabulary, 512, batches()),
        update=UPDATE,
        rewards=["realism"],
        prompts=len(asked),
        plain=SimpleNamespace(step=lambda *_: ({}, [])),  # TRL adds no batch of ordinary training
        cost=0,
    )

    def work():
        for number in 1, 2:
            _, [loss] = objective.step(generator, None, replace(STEP, number=number))
            assert len(loss.rows.targets) > 0.9 * GROUP * len(asked) * ANSWER
            assert generator.learn([loss.rows], UPDATE).norm > 0

    return work, {"units": 2 * GROUP * len(asked)}


def grpo_trainer(models):
    """TRL's ``GRPOTrainer``, with no reference model and no gradient checkpointing."""
    import torch
    from datasets import Dataset
    from tokenizers import Tokenizer
    from tokenizers.models import WordLevel
    from tokenizers.pre_tokenizers import WhitespaceSplit
    from transformers import BertForSequenceClassification, PreTrainedTokenizerFast
    from trl import GRPOConfig, GRPOTrainer

    model = stock_writer(models, "distilgpt2")
    judge = BertForSequenceClassification.from_pretrained(models / "reward", num_labels=1)
    on_gpu = model.device.type == "cuda"
    asked = [_spelt([*prompt, END]) for prompt, _ in _practised(on_gpu)]
    names = ["<pad>", *map(str, range(1, TOKENS["distilgpt2"]))]
    numbers = Tokenizer(WordLevel({name: n for n, name in enumerate(names)}))
    numbers.pre_tokenizer = WhitespaceSplit()
    special = {"pad_token": "<pad>", "eos_token": "<pad>"}
    judge.to(model.device)

    @torch.inference_mode()
    def reward(prompts, completions, **_):
        pairs = zip(_for_reward(prompts), _for_reward(completions), strict=True)
        rows = [torch.tensor([101, *prompt, *answer, END]) for prompt, answer in pairs]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(model.device)
        return judge(ids, ids > 0).logits[:, 0].tolist()

    settings = GRPOConfig(
        models / "trainer",
        per_device_train_batch_size=GROUP * len(asked),
        num_generations=GROUP,
        max_completion_length=ANSWER,
        top_k=FOR_ANSWERS[0],
        temperature=FOR_ANSWERS[1],
        generation_kwargs={"min_new_tokens": ANSWER},
        max_steps=2,
        bf16=False,
        gradient_checkpointing=False,
        use_cpu=not on_gpu,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    stock = GRPOTrainer(
        model,
        reward,
        settings,
        Dataset.from_dict({"prompt": 2 * asked}),
        processing_class=PreTrainedTokenizerFast(tokenizer_object=numbers, **special),
    )

    def work():
        assert stock.train().global_step == 2

    return work, {"units": 2 * GROUP * len(asked)}
