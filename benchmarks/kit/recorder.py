"""A pytest plugin that saves each outcome at once, so that a killed run loses one test at most."""

import re
from pathlib import Path

import pytest

from benchmarks.kit.results import Results


def pytest_addoption(parser):
    parser.addoption("--kit-results", type=Path)
    parser.addoption("--kit-part")
    parser.addoption("--kit-only", default="")


def pytest_configure(config):
    config.pluginmanager.register(Recorder(config))


class Recorder:
    def __init__(self, config):
        self.results = Results(config.getoption("--kit-results"))
        self.part = config.getoption("--kit-part")
        self.timed = self.part in ("thesis", "benchmarks")
        self.tests = self.results.part(self.part)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config, items):
        """Keep the part's tests that have no outcome, with any that were cut short at the end."""
        if self.part == "tests":
            names = {item.nodeid for item in items if item.get_closest_marker("gpu")}
            if self.results.summary["rehearsal"]:
                names = {re.sub(r"cuda(?=[^[]*\]$)", "cpu", name) for name in names}
            items[:] = [item for item in items if item.nodeid in names]
        elif self.timed:
            items[:] = [item for item in items if "benchmark" in getattr(item, "fixturenames", ())]
        for item in items:
            self.tests.setdefault(item.nodeid, {"outcome": "waiting", "starts": 0})
        left = self.results.left(self.part, config.getoption("--kit-only"))
        items[:] = [item for item in items if item.nodeid in left]
        items.sort(key=lambda item: self.tests[item.nodeid]["starts"])
        self.results.save()

    def pytest_collectreport(self, report):
        if report.failed:
            self.tests[report.nodeid] = {"outcome": "failed", "why": report.longreprtext[-2000:]}

    def pytest_runtest_logstart(self, nodeid):
        self.tests[nodeid] = {"outcome": "running", "starts": self.tests[nodeid]["starts"] + 1}
        self.results.save()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        test = self.tests[item.nodeid]
        if not report.passed:
            test |= {"outcome": report.outcome, "why": report.longreprtext[-2000:]}
            # pytest's own account comes at the end, which a run that is out of time never reaches.
            print("", report.longreprtext, report.capstderr, sep="\n")
        elif report.when == "call":
            test |= {"outcome": "passed", "seconds": round(report.duration, 1)}
            test |= report.user_properties
            if self.timed:
                self.results.add_benchmark(
                    item.funcargs["benchmark"].stats.as_dict(),
                    lambda: item.ihook.pytest_benchmark_generate_machine_info(config=item.config),
                )
        self.results.save()
        return report
