// Usage: node scripts/check-prebuilt.js [BINARY]
// Publishes to a throwaway registry on loopback, then installs with no Rust on the PATH and no scripts. Linux x64 only.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { checkConsumer, checkProgram, temporaryFolder } from './consumer.js';
import { npm, repository, run } from './run.js';

/** What an install downloads, since npm packs with gzip. */
const LARGEST_PACKED_BINARY = 9e6;
const PLATFORM = 'linux-x64-gnu';

const binary = process.argv[2] ?? join(repository, 'dist/tools-filesystem.linux-x64.node');
assert.ok(gzipSync(fs.readFileSync(binary)).length < LARGEST_PACKED_BINARY, 'the binary is too large');
const work = temporaryFolder();
fs.copyFileSync(binary, join(work, `tools-filesystem.${PLATFORM}.node`));
const workflow = { GITHUB_SERVER_URL: 'https://example.com', GITHUB_REPOSITORY: 'owner/project' };
run(process.execPath, ['scripts/stage-release.js', work, work], { env: { ...process.env, ...workflow } });
const manifestIn = (folder) => JSON.parse(fs.readFileSync(join(folder, 'package.json'), 'utf8'));
const origin = manifestIn(repository).repository ?? { type: 'git', url: 'git+https://example.com/owner/project.git' };
for (const folder of ['main', `platforms/${PLATFORM}`])
  assert.deepEqual(manifestIn(join(work, folder)).repository, origin);

const probe = createServer().listen(0, '127.0.0.1');
await once(probe, 'listening');
const address = `127.0.0.1:${probe.address().port}`;
await once(probe.close(), 'close');
const config = {
  storage: 'storage',
  uplinks: {},
  max_body_size: '50mb',
  packages: { '@makaio/*': { access: '$all', publish: '$all' } },
  log: { type: 'stdout', level: 'error' },
};
fs.writeFileSync(join(work, 'config.yaml'), JSON.stringify(config));
npm(['install', '--prefix', work, '--ignore-scripts', '--loglevel=error', 'verdaccio@6.1']);
const registry = spawn(
  process.execPath,
  [join(work, 'node_modules/verdaccio/bin/verdaccio'), '--config', join(work, 'config.yaml'), '--listen', address],
  { stdio: 'inherit' },
);

try {
  while (!(await fetch(`http://${address}/-/ping`).catch(() => false))) {
    assert.equal(registry.exitCode, null, 'the registry did not start');
    await sleep(100);
  }
  const flags = [`--@makaio:registry=http://${address}`, `--//${address}/:_authToken=none`, '--loglevel=error'];
  // The release had stopped after its first package, which the registry would refuse to take again.
  npm(['publish', ...flags], { cwd: join(work, 'platforms', PLATFORM) });
  run(process.execPath, ['scripts/publish.js', work, ...flags]);

  const PATH = process.env.PATH.split(delimiter)
    .filter((folder) => !fs.existsSync(join(folder, 'cargo')))
    .join(delimiter);
  const cwd = checkConsumer([...flags, '--ignore-scripts', '@makaio/tools-filesystem'], { ...process.env, PATH });

  const installed = join(cwd, `node_modules/@makaio/tools-filesystem-${PLATFORM}`);
  const failure = () => spawnSync(process.execPath, ['main.js'], { cwd, encoding: 'utf8' }).stderr;
  fs.writeFileSync(join(installed, `tools-filesystem.${PLATFORM}.node`), 'damaged');
  assert.match(failure(), /its binary did not load: .*too short.*Reinstall/);
  fs.rmSync(installed, { recursive: true });
  assert.match(failure(), /is not installed\. Reinstall .* --omit=optional/);
  // A bundle's author copies the binary beside the code, under the name that it has in its package.
  fs.copyFileSync(binary, join(installed, `../tools-filesystem/dist/tools-filesystem.${PLATFORM}.node`));
  checkProgram(cwd, 'main.js');
  console.log('The prebuilt package installs and runs, and explains a failed load.');
} finally {
  registry.kill();
}
