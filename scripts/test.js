// Usage: node scripts/test.js [--overlay | --unprivileged]
// Runs the JS tests. Listing the files here works on every supported Node and shell. Both flags need root and Linux.

import fs from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from './consumer.js';
import { repository, run } from './run.js';

/** The tests of all that changes files. */
const ON_OVERLAY =
  /^(checkpoint(-model)?|container|crash|edit|move-delete|order|patch|preview|restore|stored|watch|workspace|worktree|write)\./;
const NOBODY = 65534;

const files = fs.readdirSync(join(repository, '__test__')).filter((name) => name.endsWith('.test.js'));
const testing = (names) => ['--test', '--test-reporter=spec', ...names.map((name) => join('__test__', name))];

/** The mounts live in a namespace of their own, so they go when the tests end. */
function onOverlay() {
  const chosen = files.filter((name) => ON_OVERLAY.test(name));
  run('unshare', ['--mount', process.execPath, ...testing(chosen)], { env: { ...process.env, TEST_ON_OVERLAY: '1' } });
}

/** The checkout may lie where that user cannot go, so the tests run in a copy. */
function unprivileged() {
  const home = temporaryFolder();
  const [cwd, node, RIPGREP] = ['package', 'node', 'rg'].map((name) => join(home, name));
  const filter = (path) => path !== join(repository, 'target');
  fs.cpSync(repository, cwd, { recursive: true, verbatimSymlinks: true, filter });
  fs.copyFileSync(process.execPath, node);
  const ripgrep = process.env.RIPGREP ? { RIPGREP } : {};
  if (process.env.RIPGREP) fs.copyFileSync(process.env.RIPGREP, RIPGREP);
  run('chown', ['-R', `${NOBODY}:${NOBODY}`, home]);
  run(node, testing(files), { cwd, uid: NOBODY, gid: NOBODY, env: { ...process.env, HOME: home, ...ripgrep } });
}

try {
  if (process.argv.includes('--overlay')) onOverlay();
  else if (process.argv.includes('--unprivileged')) unprivileged();
  else run(process.execPath, testing(files));
} catch (error) {
  console.error(error.message.split('\n')[0].slice(0, 200));
  process.exitCode = 1;
}
