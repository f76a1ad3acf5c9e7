"use strict";
// Made-up arguments must not wreck the checkout, which later runs share. While `root` is set, a
// call that would change a file below it, or act on a process, throws and sets `tripped`.

const childProcess = require("child_process");
const fs = require("fs");
const { syncBuiltinESMExports } = require("module");
const path = require("path");

const guard = { root: null, tripped: false };
const CHANGES_FILES = /^(writeFile|appendFile|rm|rmdir|unlink|rename|truncate|chmod|cp|copyFile|createWriteStream)(Sync)?$/;

function protect(owner, name, isHarmful) {
  owner[name] = new Proxy(owner[name], {
    apply(target, self, values) {
      if (guard.root && isHarmful(values)) {
        guard.tripped = true;
        throw new Error(`${name} is not allowed here`);
      }
      return Reflect.apply(target, self, values);
    },
  });
}

function touchesTree(name) {
  const full = typeof name === "string" && path.resolve(name) + "/";
  return full && (full.startsWith(`${guard.root}/`) || `${guard.root}/`.startsWith(full.replace("//", "/")));
}

for (const owner of [fs, fs.promises]) {
  for (const name of Object.keys(owner).filter((one) => CHANGES_FILES.test(one))) {
    const paths = /^(rename|cp|copyFile)/.test(name) ? 2 : 1;
    protect(owner, name, (values) => values.slice(0, paths).some(touchesTree));
  }
}
protect(childProcess.ChildProcess.prototype, "spawn", () => true);
for (const name of ["spawnSync", "execSync", "execFileSync"]) protect(childProcess, name, () => true);
protect(process, "kill", () => true);
syncBuiltinESMExports();

module.exports = guard;
