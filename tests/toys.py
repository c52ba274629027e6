"""Randomly initialised models, small enough to enumerate."""

import json
import random
import re

from bertgan.adapters.files.corpora import load_corpora

WORDS = ["a", "b", "c", "d", "e", "f", "g"]
BERT_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
PAD, UNK, CLS, SEP, MASK = range(5)
POSITIONS = 16
_ROLES = ("pad", "bos", "eos", "cls", "sep")


def sentences(count):
    rng = random.Random(0)
    return [" ".join(rng.choices(WORDS, k=rng.randint(3, 5))) for _ in range(count)]


def with_json(path, **changes):
    stored = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(stored | changes))


def save_bert(folder, head="BertForPreTraining", positions=POSITIONS):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(BERT_TOKENS),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=positions,
        # Large enough that a site's distribution depends strongly on the other sites.
        initializer_range=0.4,
    )
    getattr(transformers, head)(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(BERT_TOKENS) + "\n")
    return folder


def save_classifier(folder):
    """It gives each of its two labels to about half of ``sentences``."""
    from transformers import pipeline

    judge = pipeline(
        "text-classification", str(save_bert(folder, "BertForSequenceClassification")), device="cpu"
    )
    found = judge(sentences(21), top_k=None, function_to_apply="none")
    margins = [
        sum(e["score"] * (1 if e["label"] == "LABEL_1" else -1) for e in each) for each in found
    ]
    below, above = sorted(margins)[10:12]
    judge.model.classifier.bias.data[0] += (below + above) / 2
    judge.model.save_pretrained(folder)
    return folder


def save_random_bert(folder, **shape):
    """BERT's layout of 30,522 tokens, holding the starter corpus's words, with no download."""
    import torch
    import transformers

    text = " ".join(load_corpora(["starter"])["starter"].sentences).lower()
    tokens = ["[PAD]", *(f"[unused{n}]" for n in range(99)), "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens += sorted(set(re.findall(r"\w+|\S", text)))
    tokens += [f"word{n}" for n in range(len(tokens), 30522)]
    torch.manual_seed(0)
    transformers.BertForMaskedLM(transformers.BertConfig(**shape)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", "utf-8")
    return folder


def save_encoder(folder, kind):
    """A model of this type, with its own sort of tokeniser and its own special ids."""
    import torch
    import transformers

    special = ["<s>", "<pad>", "</s>", "<unk>"]
    if kind == "distilbert":
        tokenizer = transformers.BertTokenizer(_numbered([*BERT_TOKENS, ".", "##a", "[unused0]"]))
    elif kind == "xlm-roberta":
        pieces = [*special, "▁", ".", *WORDS, *(f"▁{word}" for word in WORDS), "<mask>"]
        tokenizer = transformers.XLMRobertaTokenizer([(piece, -1.0) for piece in pieces])
    else:
        tokens = [*special, "Ġ", "Ċ", "Ã", ".", *WORDS, *(f"Ġ{word}" for word in WORDS), "<mask>"]
        merges = [("Ġ", word) for word in WORDS]
        tokenizer = transformers.RobertaTokenizer(_numbered(tokens), merges)
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    shape |= {"hidden_dim" if kind == "distilbert" else "intermediate_size": 32}
    ids = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in _ROLES}
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        max_position_embeddings=2 * POSITIONS,
        initializer_range=0.4,
        **shape | ids,
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    with torch.no_grad():  # so that a test notices a bias or a norm in the wrong place
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_gpt(folder):
    """Like the first GPT: no start token, and a newline as its last token."""
    import transformers

    tokens = ["<unk>", "a", "b", *(f"{word}</w>" for word in WORDS), "\n</w>"]
    tokenizer = transformers.OpenAIGPTTokenizer(_numbered(tokens), merges=[])
    return _save_causal(folder, transformers.OpenAIGPTLMHeadModel, tokenizer)


def save_gpt2(folder, positions=POSITIONS):
    import transformers

    tokens = [*WORDS, "Ġ", "Ċ", *(f"Ġ{word}" for word in WORDS), "<|endoftext|>"]
    tokenizer = transformers.GPT2Tokenizer(_numbered(tokens), [("Ġ", word) for word in WORDS])
    return _save_causal(folder, transformers.GPT2LMHeadModel, tokenizer, positions)


def shrunk(source, folder):
    """A tiny random GPT-2 with the tokeniser of the model in ``source``."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    return _save_causal(folder, transformers.GPT2LMHeadModel, tokenizer, positions=1024)


def _numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


def _save_causal(folder, kind, tokenizer, positions=POSITIONS):
    import torch

    torch.manual_seed(0)
    config = kind.config_class(
        vocab_size=len(tokenizer),
        n_embd=16,
        n_layer=2,
        n_head=2,
        n_positions=positions,
        initializer_range=0.4,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    kind(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_protein_model(folder):
    """Like ESM-2: a list of residues in vocab.txt, and no tokenizer.json."""
    import torch
    import transformers

    tokens = [
        "<cls>",
        "<pad>",
        "<eos>",
        "<unk>",
        *"LAGVSERTIDPKQNFYMHWCXBUZO.-",
        "<null_1>",
        "<mask>",
    ]
    (folder / "vocab.txt").write_text("\n".join(tokens))
    transformers.EsmTokenizer(str(folder / "vocab.txt")).save_pretrained(folder)
    config = transformers.EsmConfig(
        vocab_size=len(tokens),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        pad_token_id=1,
        mask_token_id=len(tokens) - 1,
        position_embedding_type="rotary",
    )
    torch.manual_seed(0)
    transformers.EsmForMaskedLM(config).save_pretrained(folder)
    return folder


def save_writer(folder, kind):
    """A causal or encoder-decoder model of this type. ``chat`` is a Llama with a chat template."""
    import torch
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    if kind == "t5":
        pieces = ["<pad>", "</s>", "<unk>", "▁", *WORDS, *(f"▁{word}" for word in WORDS)]
        tokenizer = transformers.T5Tokenizer([(piece, -1.0) for piece in pieces], extra_ids=0)
        shape |= {"d_kv": 8, "d_ff": 32, "num_decoder_layers": 2, "decoder_start_token_id": 0}
    else:
        tokens = ["<s>", "<pad>", "</s>", *sorted(ByteLevel.alphabet()), *(f"Ġ{w}" for w in WORDS)]
        given = _numbered(tokens), [("Ġ", word) for word in WORDS]
        roles = {
            "bos_token": "<s>",
            "eos_token": "</s>",
            "pad_token": "<pad>",
            "unk_token": "<pad>",
        }
        tokenizer = (
            transformers.RobertaTokenizer if kind == "bart" else transformers.GPT2Tokenizer
        )(*given, **roles)
        shape |= {"max_position_embeddings": 64, "initializer_range": 0.4, "init_std": 0.4}
    if kind == "bart":
        shape |= {"decoder_layers": 2, "decoder_attention_heads": 2}
        shape |= {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    elif kind == "opt":
        shape |= {"ffn_dim": 32, "word_embed_proj_dim": 16}
    elif kind in ("chat", "gpt_neox"):
        shape |= {"intermediate_size": 32, "num_key_value_heads": 1}
    if kind == "chat":
        turns = "{% for x in messages %}<s>{{ x.role[0] }}:{{ x.content }}</s>{% endfor %}"
        tokenizer.chat_template = turns + "{% if add_generation_prompt %}<s>a:{% endif %}"
    ids = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in _ROLES[:3]}
    config = transformers.AutoConfig.for_model(
        kind.replace("chat", "llama"), vocab_size=len(tokenizer), **shape | ids
    )
    torch.manual_seed(0)
    two_parts = config.is_encoder_decoder
    auto = transformers.AutoModelForSeq2SeqLM if two_parts else transformers.AutoModelForCausalLM
    auto.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
