// A reporter for `node --test`: a JSON array for each test.
"use strict";

module.exports = async function* (events) {
  const titles = [];
  for await (const { type, data } of events) {
    if (type === "test:start") titles[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const file = (data.file ?? "").replace(/^file:\/\//, "");
    // A file that fails to load, or that holds no test, is reported as a test of that name.
    const isFile = data.nesting === 0 && file !== "" && file.endsWith(data.name) && /\.\w+$/.test(data.name);
    const isSuite = data.details?.type === "suite";
    if (isSuite && (type === "test:pass" || data.details.error?.failureType === "subtestsFailed")) continue;
    const outcome = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed";
    const group = titles.slice(0, data.nesting).join(" ");
    const name = !isFile ? data.name : outcome === "passed" ? file : "";
    yield JSON.stringify([file, group, name, outcome]) + "\n";
  }
};
