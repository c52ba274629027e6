"""Files: corpora, pretrained models and the run folder."""
