"""How the thesis wrote its samples, and cleaned its corpora."""

import re

#: The thesis's sample files begin each line with its number, as in "[12/1000]<tab>".
NUMBERING = re.compile(r"^\[\d+/\d+\]\t")
#: The words that the thesis replaces in each corpus.
REPLACED = {"wiki103": {"@@UNKNOWN@@": "[UNK]"}, "tbc": {"``": '"', "''": '"'}}
