"""Makes the corpus and the tiny random models. Their files are committed, so this rarely runs."""

import random

NOUNS = ["cat", "dog", "bird", "king", "ship", "river", "house", "garden"]
VERBS = ["saw", "found", "left", "like", "want"]
OTHERS = ["the", "a", "old", "red", "small", "and", "near", "we", "they", "don", "t"]
WORDS = [*NOUNS, *VERBS, *OTHERS]
LETTERS = "abcdefghijklmnopqrstuvwxyz"
ENCODER = {
    "hidden_size": 8,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "max_position_embeddings": 34,
}


def sentences(count, seed):
    rng = random.Random(seed)

    def thing():
        kind = rng.choice(["", "", "old ", "red ", "small "])
        return f"{rng.choice(['the', 'a'])} {kind}{rng.choice(NOUNS)}{rng.choice(['', '', 's'])}"

    def sentence():
        who = rng.choice([thing(), thing(), "we", "they don't"])
        more = rng.choice(["", "", f" near {thing()}", f", and {thing()}"])
        return f"{who} {rng.choice(VERBS)} {thing()}{more}{rng.choice('..!')}".capitalize()

    return [sentence() for _ in range(count)]


def make(folder):
    import transformers as hf

    folder.mkdir()
    for name, count in ("corpus", 120), ("ours", 24), ("theirs", 20):
        (folder / f"{name}.txt").write_text("\n".join(sentences(count, name)) + "\n")

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *".,!'", *WORDS, "##s", "##ed", "##ing"]
    _save(hf.BertForMaskedLM, hf.BertConfig(vocab_size=len(tokens), **ENCODER), folder / "bert")
    (folder / "bert/vocab.txt").write_text("\n".join(tokens) + "\n")

    spelled = [f"Ġ{word}"[:end] for word in WORDS for end in range(2, len(word) + 2)]
    spelled = sorted(set(spelled), key=lambda piece: (len(piece), piece))
    merges = [(piece[:-1], piece[-1]) for piece in spelled]
    pieces = ["Ġ", "Ċ", *".,!'", *LETTERS, *spelled]

    tokenizer = hf.RobertaTokenizer(
        _numbered(["<s>", "<pad>", "</s>", "<unk>", *pieces, "<mask>"]), merges
    )
    config = hf.RobertaConfig(vocab_size=len(tokenizer), **ENCODER)
    _save(hf.RobertaForMaskedLM, config, folder / "roberta", tokenizer)

    tokenizer = hf.GPT2Tokenizer(_numbered([*pieces, "<|endoftext|>"]), merges)
    config = hf.GPT2Config(
        vocab_size=len(tokenizer),
        n_embd=8,
        n_layer=1,
        n_head=2,
        n_positions=96,
        bos_token_id=tokenizer.eos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    _save(hf.GPT2LMHeadModel, config, folder / "gpt2", tokenizer)


def write_pairs(folder):
    """Each prompt is the start of a sentence, and its answer the whole with a capital for King."""
    texts = (folder / "corpus.txt").read_text("utf-8").splitlines()[:40]
    rows = (f'"{" ".join(text.split()[:3])}","{text.replace("king", "King")}"\n' for text in texts)
    (folder / "pairs.csv").write_text("prompt,answer\n" + "".join(rows), "utf-8")


def _numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


def _save(kind, config, folder, tokenizer=None):
    import torch

    torch.manual_seed(0)
    # Large enough that a token's distribution depends strongly on its neighbours.
    config.initializer_range = 0.4
    model = kind(config)
    with torch.no_grad():  # so that no bias is 0 and no norm is 1
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    if tokenizer:
        tokenizer.save_pretrained(folder)
