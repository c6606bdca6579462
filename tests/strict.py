"""A pytest plugin for `make test-all`, where all is set up: a test that would be skipped fails."""

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped here. {report.longrepr[2]}"
    return report


pytest_make_collect_report = pytest_runtest_makereport
