// Usage: node scripts/stage-release.js BINARIES OUT
// Lays out the packages to publish. BINARIES holds `tools-filesystem.<platform>.node` files, and OUT gets a folder
// for each of those under `platforms`, and `main`, which holds no binary and runs no script.

import fs from 'node:fs';
import { join } from 'node:path';
import { repository } from './run.js';

const [binaries, out] = process.argv.slice(2);
const read = (path) => JSON.parse(fs.readFileSync(join(repository, path), 'utf8'));
const { scripts, devDependencies, ...manifest } = read('package.json');

// Trusted publishing refuses a package that does not name the repository whose workflow publishes it.
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: project } = process.env;
const origin = manifest.repository ?? (project && { type: 'git', url: `git+${server}/${project}.git` });

function stage(folder, packageJson, files) {
  for (const [name, source] of [['LICENSE'], ...files])
    fs.cpSync(source ?? join(repository, name), join(folder, name), { recursive: true });
  fs.writeFileSync(
    join(folder, 'package.json'),
    `${JSON.stringify({ ...packageJson, repository: origin }, null, 2)}\n`,
  );
}

const optionalDependencies = {};
for (const platform of fs.readdirSync(join(repository, 'npm'))) {
  const own = { ...read(`npm/${platform}/package.json`), version: manifest.version };
  optionalDependencies[own.name] = own.version;
  if (fs.existsSync(join(binaries, own.main)))
    stage(join(out, 'platforms', platform), own, [[own.main, join(binaries, own.main)]]);
  else if (process.env.REQUIRE_ALL_PLATFORMS) throw new Error(`${own.main} is missing.`);
}
const shim = fs.readdirSync(join(repository, 'dist')).filter((name) => /\.(c?[jt]s|txt)$/.test(name));
const shipped = [
  'README.md',
  ...manifest.files.filter((name) => name !== 'dist'),
  ...shim.map((name) => `dist/${name}`),
];
stage(
  join(out, 'main'),
  { ...manifest, optionalDependencies },
  shipped.map((name) => [name]),
);
