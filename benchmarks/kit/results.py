"""The folder of results, which is also all that a later command needs to go on."""

import json
import re

_LOG_BYTES = 4 * 2**20


class Results:
    def __init__(self, folder):
        self.folder, self.log, self.speed = folder, folder / "log.txt", folder / "speed.json"
        self.summary = _read(folder / "summary.json")

    def part(self, name):
        """Each test's record, by name. It is empty until the part has been collected."""
        return self.summary.setdefault("parts", {}).setdefault(name, {})

    def having(self, part, *outcomes):
        return [name for name, test in self.part(part).items() if test["outcome"] in outcomes]

    def left(self, part, pattern=""):
        return [
            name for name in self.having(part, "waiting", "running") if re.search(pattern, name)
        ]

    def save(self):
        _write(self.folder / "summary.json", self.summary)

    def add_benchmark(self, benchmark, machine):
        """In the form of ``pytest --benchmark-json``. ``machine`` is slow, so it runs once."""
        report = _read(self.speed) or {"machine_info": machine() | {"node": ""}, "benchmarks": []}
        others = [each for each in report["benchmarks"] if each["name"] != benchmark["name"]]
        _write(self.speed, report | {"benchmarks": [*others, benchmark]})

    def trim_log(self):
        if self.log.exists() and self.log.stat().st_size > _LOG_BYTES:
            self.log.write_bytes(self.log.read_bytes()[-_LOG_BYTES:])


def _read(path):
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def _write(path, content):
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(content, indent=1, default=str), "utf-8")
    partial.replace(path)
