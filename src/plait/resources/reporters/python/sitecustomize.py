"""Makes unittest report each test. It runs in the project's own Python, which may be old."""

import importlib.machinery
import importlib.util
import os
import sys

_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def _describe(test):
    kind = type(test)
    if kind.__name__ in ("_FailedTest", "ModuleSkipped"):
        return [test._testMethodName.replace(".", "/") + ".py", "", ""]
    if kind.__name__ == "_ErrorHolder":
        return ["", test.id(), ""]
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    group, _, name = test.id().rpartition(".")
    return ["" if kind.__module__ == "doctest" else os.path.abspath(file), group, name]


def _watch(result, report):
    import json

    def write(test, outcome):
        report.write(json.dumps([*_describe(getattr(test, "test_case", test)), outcome]) + "\n")

    def wrap(name, outcome):
        method = getattr(result, name)

        def reported(test, *more):
            if name != "addSubTest" or more[1] is not None:
                write(test, outcome)
            return method(test, *more)

        setattr(result, name, reported)

    for name, outcome in {**_OUTCOMES, "addSubTest": "failed"}.items():
        wrap(name, outcome)


def _patch(runner):
    run = runner.run

    def reporting_run(self, tests):
        # Taken out for the while, so that a runner that a test starts reports nothing.
        folder = os.environ.pop("PLAIT_REPORTS", None)
        if not folder or "PYTEST_CURRENT_TEST" in os.environ:
            return run(self, tests)

        def watched(result):
            _watch(result, report)
            return tests(result)

        path = os.path.join(folder, f"unittest-{os.getpid()}.lines")
        try:
            with open(path, "a", buffering=1) as report:
                return run(self, watched)
        finally:
            os.environ["PLAIT_REPORTS"] = folder

    runner.run = reporting_run


class _Finder:
    """Waits for the import, so that a program that runs no tests is not changed."""

    def find_spec(self, name, path, target=None):
        if name != "unittest.runner":
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_patch(module):
            load(module)
            _patch(module.TextTestRunner)

        spec.loader.exec_module = load_and_patch
        return spec


def _run_the_one_that_this_hides():
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, _Finder())
_run_the_one_that_this_hides()
