"""What a model that was trained on prompts and answers needs besides its weights."""

from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bertgan.adapters.files.files import RESTORE, read_json, write_json
from bertgan.domain.answering.writing import Orthography
from bertgan.errors import BertganError

_FILE = "answering.json"


@dataclass(frozen=True)
class Answering:
    """The file ``answering.json``, which also shows that a model reads prompts."""

    #: The tokens of the answers that it was trained on, in rising order.
    words: list[int]
    #: How many tokens the longest of them has.
    longest: int
    #: The name of the prompts' column.
    column: str
    orthography: Orthography

    @classmethod
    def read(cls, folder: Path) -> "Answering | None":
        if not (path := folder / _FILE).is_file():
            return None
        try:
            return TypeAdapter(cls).validate_python(read_json(path))
        except ValidationError as error:
            problem = error.errors()[0]
            raise BertganError(
                f"{path} is damaged ({problem['loc'][0]}: {problem['msg']}). {RESTORE}"
            ) from None

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, asdict(self))
