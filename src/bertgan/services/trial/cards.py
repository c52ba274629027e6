"""Writing a model card into each model that a finished run has saved."""

from importlib.metadata import version
from pathlib import Path

from bertgan.adapters.huggingface.cards import card
from bertgan.adapters.runs.result import Result
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.config import Config, described
from bertgan.ports.showing import figure

# None of these holds a path or a text.
_SHOWN = ("preset", "seed", "backend", "training.order", "training.estimator", "training.epochs")
_SHOWN_TOO = ("training.batch_size", "training.generator.rate", "training.dropout")
_OF_GAN = ("gan.steps", "gan.batch_size", "gan.rate", "gan.rewards")
_ROLES = {
    "before": "This is the fine-tuned model, without further training.",
    "control": "This is the control, which had further training with no discriminator.",
    "after": "This is the model that the discriminator taught.",
}


def write_cards(run: RunFolder, config: Config, result: Result) -> None:
    manifest, settings = run.manifest(), described(config)
    shown = _SHOWN + _SHOWN_TOO + _OF_GAN * config.gan.enabled
    facts = {
        "version": version("bertgan"),
        "answers": bool(result.prompts),
        "verdict": result.verdict,
        "settings": {key: settings[key] for key in shown if settings[key] != ""},
        "corpora": {
            name: (manifest["rows"].get(name, {}).get("kept", ""), each["sha256"])
            for name, each in manifest["corpora"].items()
        },
    }
    for folder in run.saved_models():
        judges, base = folder == run.discriminator, manifest.get("base_model", "")
        base = config.critic.model if judges and "critic" in manifest["models"] else base
        stage = folder.name.partition("-")[2] or result.comparison.get("kept", "after")
        stage = "selected" if judges and "selected" in result.stages else stage
        scores, errors = result.stages[stage].scores, result.errors[stage]
        own = {
            "base": "" if Path(base).is_absolute() else base,
            "role": _ROLES[stage] if result.comparison and not judges else "",
            "scores": {
                x: figure(scores[x], errors.get(x)) for x in result.main_scores if x in scores
            },
        }
        run.write_card(folder, card(folder, facts | own))
