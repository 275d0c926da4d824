// Loaded into every Node process of a check. If the process is a test runner, it makes it report.
"use strict";
const fs = require("fs");
const path = require("path");

const folder = process.env.PLAIT_REPORTS;
const script = process.argv[1] ?? "";
const given = (flag, words) => words.filter((word) => word.split("=")[0] === flag).length;
const reportPath = (suffix) => path.join(folder, `node-${process.pid}.${suffix}`);

// Reporters are chosen before any script loads, so the runner starts again with one more.
function nodeTest() {
  const options = [...process.execArgv, ...(process.env.NODE_OPTIONS ?? "").split(" ")];
  const added = [];
  if (!given("--test-reporter", options)) {
    added.push(`--test-reporter=${parseInt(process.versions.node) < 23 ? "tap" : "spec"}`);
  }
  if (!given("--test-reporter-destination", options)) added.push("--test-reporter-destination=stdout");
  added.push(`--test-reporter=${path.join(__dirname, "node-test.cjs")}`);
  added.push(`--test-reporter-destination=${reportPath("lines")}`);
  const words = [...process.execArgv, ...added, ...process.argv.slice(1)];
  const done = require("child_process").spawnSync(process.execPath, words, { stdio: "inherit" });
  process.exit(done.status ?? 1);
}

function jest() {
  process.argv.splice(2, 0, "--json", `--outputFile=${reportPath("json")}`);
}

function vitest() {
  if (!given("--reporter", process.argv)) process.argv.push("--reporter=default");
  process.argv.push("--reporter=json", `--outputFile.json=${reportPath("json")}`);
}

function mocha() {
  const { Runner } = require("module").createRequire(fs.realpathSync(script))("mocha");
  const run = Runner.prototype.run;
  Runner.prototype.run = function (...args) {
    Runner.prototype.run = run;
    const report = fs.openSync(reportPath("lines"), "a");
    for (const [event, outcome] of Object.entries({ pass: "passed", fail: "failed", pending: "skipped" })) {
      this.on(event, (test) => {
        const line = [test.file ?? "", test.parent?.fullTitle() ?? "", test.title, outcome];
        fs.writeSync(report, JSON.stringify(line) + "\n");
      });
    }
    return run.apply(this, args);
  };
}

if (folder) {
  const runners = { jest, vitest, mocha, _mocha: mocha };
  const name = path.basename(script).replace(/\.[cm]?js$/, "");
  const isInstalled = Object.hasOwn(runners, name) && script.includes("node_modules");
  const hook = process.execArgv.includes("--test") ? nodeTest : isInstalled && runners[name];
  if (!hook) {
    // The stand-in for `node` took itself off PATH, and npm's scripts still need it.
    process.env.PATH = `${path.join(folder, "bin")}:${process.env.PATH}`;
  } else if (!given("--outputFile", process.argv)) {
    // A runner that a test starts reports nothing. Mocha's launcher may start the real one.
    if (hook !== mocha) delete process.env.PLAIT_REPORTS;
    hook();
  }
}
