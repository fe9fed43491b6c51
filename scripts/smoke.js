// Usage: RUNTIME scripts/smoke.js
// A short run through the built package that needs no test runner, so that any Node, Bun or Deno can make it.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import * as api from '@makaio/tools-filesystem';

const { tools } = api.filesystemToolset;
const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==';
/** Large enough to reach JS as an external string, whose finalizer then has to run. */
const LARGE = 'a line of text\n'.repeat(200_000);

const base = isMainThread ? fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'makaio-fs-smoke-'))) : workerData.base;
const cwd = join(base, 'project');
const context = { cwd, constraints: { allowedDirectories: [cwd] } };

/**
 * @param {keyof typeof tools} name
 * @param {object} input
 * @param {import('@makaio/tools-filesystem').ToolContext} [within]
 */
async function ok(name, input, within = context) {
  const result = await tools[name].execute(input, within);
  assert.ok(result.success, `${name}: ${result.error?.message}`);
  return result.data;
}

async function collectGarbage() {
  for (let round = 0; round < 3; round++) {
    if (globalThis.Bun) globalThis.Bun.gc(true);
    else globalThis.gc();
    await sleep(10);
  }
}

function plantProject() {
  fs.mkdirSync(cwd);
  const files = { 'a.txt': 'one\n', 'large.txt': LARGE, 'dot.png': Buffer.from(PNG, 'base64'), '.env': 'secret' };
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(join(cwd, name), content);
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  for (const command of ['init -q', 'add -A', 'commit -qm First'])
    execFileSync('git', [...identity, ...command.split(' ')], { cwd });
}

async function callEachTool() {
  const patch = '*** Begin Patch\n*** Add File: b.txt\n+two\n*** End Patch';
  const calls = [
    ['read_file', { path: 'large.txt' }, (data) => data.content === LARGE],
    ['read_page', { path: 'a.txt' }, (data) => data.content.includes('one')],
    ['read_image', { path: 'dot.png' }, (data) => data.data === PNG],
    ['list_directory', { path: '.' }, (data) => data.totalCount === 3],
    ['glob_files', { pattern: '*.txt' }, (data) => data.paths.length === 2],
    ['grep_files', { pattern: '^one' }, (data) => data.matches[0].text === 'one'],
    ['find_files', { query: 'lrg' }, (data) => data.paths[0].endsWith('large.txt')],
    ['write_file', { path: 'a.txt', content: 'één 😀\n' }, (data) => data.bytesWritten === 11],
    ['edit_file', { path: 'a.txt', old_string: 'één', new_string: 'uno' }, () => read('a.txt') === 'uno 😀\n'],
    ['replace_in_files', { pattern: 'uno', replacement: 'eins' }, () => read('a.txt') === 'eins 😀\n'],
    ['git_status', {}, (data) => data.entries.length === 1],
    ['git_diff', { path: 'a.txt' }, (data) => data.files[0].patch.includes('+eins')],
    ['apply_patch', { patch }, () => read('b.txt') === 'two\n'],
    ['move_file', { source: 'b.txt', destination: 'c/b.txt' }, () => read('c/b.txt') === 'two\n'],
    ['delete_file', { path: 'c/b.txt' }, () => !fs.existsSync(join(cwd, 'c/b.txt'))],
    ['delete_path', { path: 'c' }, () => !fs.existsSync(join(cwd, 'c'))],
  ];
  assert.deepEqual(calls.map(([name]) => name).sort(), Object.keys(tools).sort());
  for (const [name, input, isRight] of calls) assert.ok(isRight(await ok(name, input)), name);
}

/** @param {string} name */
const read = (name) => fs.readFileSync(join(cwd, name), 'utf8');

async function beRefused() {
  const codeOf = async (path, more) => (await tools.read_file.execute({ path }, { ...context, ...more })).error?.code;
  const native = await api.createMakaioIgnoreProvider({ globalIgnorePath: null })(cwd);
  for (const fileAccessRules of [native, { isDenied: (path) => path.endsWith('.env') }]) {
    const constraints = { fileAccessRules };
    assert.deepEqual(
      [await codeOf('.env', { constraints }), await codeOf('a.txt', { constraints })],
      ['PERMISSION_DENIED', undefined],
    );
  }
  assert.equal(await codeOf('..'), 'PERMISSION_DENIED');
  assert.equal(await codeOf('a.txt', { signal: AbortSignal.abort() }), 'ABORTED');
}

async function useAgent() {
  const shown = [];
  const agent = await api.createAgentTools({ directories: [cwd], approve: ({ files }) => shown.push(...files) > 0 });
  const { isError } = await agent.call('write_file', { path: 'agent.txt', content: 'new\n' });
  assert.deepEqual([Boolean(isError), shown.length, read('agent.txt')], [false, 1, 'new\n']);
}

async function useWorkspace() {
  const workspace = await api.openWorkspace(cwd);
  assert.match(await workspace.prepareIdentity(), /^workspace:v1:/);
  const watch = await workspace.watch('', { recursive: true });
  await workspace.write('seen.txt', Buffer.from('watched\n'));
  assert.equal((await watch.next()).value.kind, 'changed');
  assert.equal((await workspace.capture('seen.txt')).content, 'watched\n');
  assert.ok((await workspace.list()).entries.some(({ path }) => path === 'seen.txt'));
  assert.ok((await workspace.index()).files > 0);
  assert.equal((await ok('grep_files', { pattern: 'watched' }, workspace.context)).totalMatches, 1);
  await workspace.close();
}

async function useCheckpoints() {
  const workspace = await api.openWorkspace(cwd, { stateRoot: join(base, 'state') });
  const [{ id }, before] = [await workspace.checkpoint(), read('a.txt')];
  fs.writeFileSync(join(cwd, 'a.txt'), 'a turn\n');
  assert.match((await workspace.changes(id)).patch, /\+a turn/);
  const { redo } = await workspace.restore(id);
  assert.equal(read('a.txt'), before);
  await workspace.undo(redo, id);
  assert.equal(read('a.txt'), 'a turn\n');
  await workspace.forget(id);
  assert.equal((await workspace.checkpoints()).length, 2);
  await workspace.close();
}

async function useWorktree() {
  const worktrees = await api.openWorktrees(join(base, 'state'));
  const binding = await worktrees.create(cwd);
  fs.writeFileSync(join(binding.directory, 'a.txt'), 'apart\n');
  const { patch, digest } = await worktrees.capture(binding);
  assert.match(patch.toString(), /\+apart/);
  await worktrees.remove(binding, { capturedDigest: digest });
  await worktrees.close();
}

function requireToo() {
  const required = createRequire(import.meta.url)('@makaio/tools-filesystem');
  assert.equal(required.FilesystemError, api.FilesystemError);
}

/** One worker ends by itself, and one is terminated with calls under way and a watch open. */
async function endWorkers() {
  for (const isTerminated of [false, true]) {
    const worker = new Worker(new URL(import.meta.url), { workerData: { base, isTerminated } });
    const exited = once(worker, 'exit');
    assert.deepEqual(await once(worker, 'message'), [LARGE.length]);
    if (isTerminated) worker.terminate();
    await exited;
  }
}

async function workInWorker() {
  const { content } = await ok('read_file', { path: 'large.txt' });
  if (workerData.isTerminated) (await (await api.openWorkspace(cwd)).watch()).next();
  parentPort.postMessage(content.length);
  while (workerData.isTerminated) await ok('grep_files', { pattern: 'text', limit: 1 });
}

if (isMainThread) {
  try {
    plantProject();
    for (const step of [
      requireToo,
      callEachTool,
      beRefused,
      useAgent,
      useWorkspace,
      useCheckpoints,
      useWorktree,
      endWorkers,
    ]) {
      await collectGarbage();
      await step();
    }
    await collectGarbage();
    assert.equal((await ok('read_file', { path: 'large.txt' })).content, LARGE);
    console.log('The smoke test passed.');
  } finally {
    fs.rmSync(base, { recursive: true, force: true });
  }
} else await workInWorker();
