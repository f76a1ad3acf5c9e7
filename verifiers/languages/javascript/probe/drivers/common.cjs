"use strict";

const { createRequire } = require("module");
const net = require("net");
const path = require("path");
const { pathToFileURL } = require("url");
const agent = require("../agent.cjs");

/** `require`, as a file in the project's folder has it. */
const fromProject = createRequire(path.join(process.cwd(), "package.json"));

/** Do a job each time that the probe asks, until it goes. */
function serve(work) {
  const line = new net.Socket({ fd: 3 });
  line.on("end", () => process.exit());
  line.on("data", async () => {
    try {
      await work(agent.begin());
    } catch (error) {
      console.error(error);
      process.exit(1);
    }
    agent.emit({ finished: true });
    line.write("\n");
  });
}

/** A module of the project, in whichever of the two ways this process can load it. */
async function loadNatively(specifier) {
  const name = specifier.startsWith(".") ? path.join(agent.job.root, specifier) : specifier;
  try {
    return fromProject(name);
  } catch {
    return import(pathToFileURL(path.isAbsolute(name) ? name : fromProject.resolve(name)));
  }
}

/** Have the project's CommonJS modules loaded anew, but for those `kept`. */
function forget(kept = new Set()) {
  for (const file of Object.keys(require.cache)) {
    const isOwn = file.startsWith(`${agent.job.root}/`) && !file.includes("/node_modules/");
    if (isOwn && !kept.has(file)) delete require.cache[file];
  }
}

module.exports = { forget, fromProject, loadNatively, serve };
