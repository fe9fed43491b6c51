import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { opened, sandbox } from './sandbox.js';

/** A sandbox with a workspace on it, whose store lies beside it. */
export async function withCheckpoints(t, files, checkpoints, prepare = () => {}) {
  const box = sandbox(t, files);
  const prepared = prepare(box);
  const stateRoot = join(box.base, 'state');
  const open = (limits = checkpoints, root = box.root) => opened(t, root, { stateRoot, checkpoints: limits });
  const workspace = await open();
  const store = join(stateRoot, 'checkpoints/v2');
  const save = async (options) => (await workspace.checkpoint(options)).id;
  return { box, workspace, open, save, stateRoot, store, prepared };
}

/** The files in a folder and below, by their paths from it. */
export const filesIn = (folder) =>
  fs.readdirSync(folder, { recursive: true }).filter((name) => fs.lstatSync(join(folder, name)).isFile());

export const sizeOf = (folder) => filesIn(folder).reduce((sum, name) => sum + fs.statSync(join(folder, name)).size, 0);

export const idsOf = async (workspace) => (await workspace.checkpoints()).map(({ id }) => id);

/** Each entry's kind, permissions and bytes. Names and bytes are strings with one character for each byte. */
export function exactly(root, { skip = [] } = {}, prefix = '', found = new Map()) {
  const at = (path) => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, 'latin1')]);
  for (const name of fs.readdirSync(at(prefix), 'latin1')) {
    if (skip.includes(name)) continue;
    const path = prefix + name;
    const stat = fs.lstatSync(at(path));
    const mode = (stat.mode & 0o7777).toString(8);
    if (stat.isSymbolicLink()) found.set(path, `link ${fs.readlinkSync(at(path), 'latin1')}`);
    else if (stat.isFile()) found.set(path, `file ${mode} ${fs.readFileSync(at(path), 'latin1')}`);
    else found.set(path, stat.isDirectory() ? `folder ${mode}` : 'special');
    if (stat.isDirectory()) exactly(root, { skip }, `${path}/`, found);
  }
  return found;
}

export const actions = ({ files }) => files.map(({ action, path }) => `${action} ${path}`);

export async function refused(call, reason, message = /./) {
  const error = await call.then(
    () => assert.fail(`it should fail with ${reason}`),
    (thrown) => thrown,
  );
  assert.equal(error.reason, reason, error.message);
  assert.match(error.message, message);
  return error;
}
