// Does the steps on standard input in V8, and prints one line for each. `session.rs` describes them.
import { readFileSync, writeSync } from "node:fs";

/** @typedef {["reset"] | ["compile" | "instantiate" | "alias", string, string] | ["run", string]} Step */

Error.stackTraceLimit = 0;

class Foreign extends Error {}

const engine = {
  reference: (/** @type {number} */ number) => ({ number }),
  number: (/** @type {{ number?: number }} */ reference) => reference.number ?? -1,
  fail: () => {
    throw new Foreign();
  },
};

/** @type {Map<string, WebAssembly.Module>} */
const modules = new Map();
/** @type {Record<string, Record<string, any>>} */
let instances = { engine };

/** @param {() => unknown} action */
function outcome(action) {
  try {
    action();
    return "ok";
  } catch (error) {
    if (error instanceof WebAssembly.Exception || error instanceof Foreign) return "exception";
    if (error instanceof WebAssembly.LinkError || error instanceof TypeError) return "unlinkable";
    if (error instanceof RangeError || /too large/.test(String(error))) return "exhausted";
    if (error instanceof WebAssembly.RuntimeError) return "trap";
    return `invalid ${JSON.stringify(String(error))}`;
  }
}

/** @param {Step} step */
function perform(step) {
  switch (step[0]) {
    case "reset":
      instances = { engine };
      return "ok";
    case "compile":
      modules.delete(step[1]);
      return outcome(() => modules.set(step[1], new WebAssembly.Module(Buffer.from(step[2], "hex"))));
    case "instantiate":
      return outcome(() => (instances[step[1]] = new WebAssembly.Instance(modules.get(step[2]), instances).exports));
    case "alias":
      instances[step[1]] = instances[step[2]];
      return "ok";
    case "run":
      return Object.values(instances[step[1]] ?? {})
        .map((call) => `${outcome(call)} ${instances.host.digest()}`)
        .join(",");
  }
}

for (const line of readFileSync(0, "utf8").trimEnd().split("\n")) {
  writeSync(1, `${perform(JSON.parse(line))}\n`);
}
