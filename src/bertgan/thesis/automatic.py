"""What ``auto`` means for the thesis's estimators, whose gradient is scaled by token ids."""

ESTIMATORS = ("thesis", "blind")

#: These values replace the usual rules of ``config/automatic.py``.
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
