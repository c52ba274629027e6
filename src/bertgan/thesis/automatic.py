"""What ``auto`` means where the gradient is the thesis's, which is scaled by token ids."""

ESTIMATORS = ("thesis", "blind")

#: These take the place of the usual rules.
VALUES = {
    "training.fakes": "masks",
    "training.top_k": 10,
    "training.clipping": "twice",
    "training.early_epsilon": True,
    "training.generator.epsilon": 1e-3,
    "training.warmup": 0.0,
    "training.patience": 0,
    "training.generator.rate": 2e-6,
    "training.discriminator.rate": 2e-5,
}
