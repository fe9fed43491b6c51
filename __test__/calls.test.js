import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { test } from 'node:test';
import { inChild } from './support/child.js';
import { committed } from './support/git.js';
import { random } from './support/random.js';
import { sandbox, snapshot, tools } from './support/sandbox.js';

const VALID = {
  read_file: { path: 'f' },
  write_file: { path: 'f', content: 'new' },
  list_directory: { path: '.' },
  delete_file: { path: 'f' },
  read_page: { path: 'f' },
  read_image: { path: 'f' },
  glob_files: { pattern: '**' },
  grep_files: { pattern: 'keep' },
  find_files: { query: 'f' },
  git_status: {},
  git_diff: {},
  edit_file: { path: 'f', old_string: 'keep', new_string: 'new' },
  apply_patch: { patch: '*** Begin Patch\n*** Delete File: f\n*** End Patch' },
  replace_in_files: { pattern: 'keep', replacement: 'new' },
  move_file: { source: 'f', destination: 'g' },
  delete_path: { path: 'f' },
};

const throwing = new Proxy({}, { get: () => assert.fail('boom'), ownKeys: () => assert.fail('boom') });
const cyclic = {};
cyclic.self = cyclic;
const JUNK = [
  -1,
  1.5,
  Number.NaN,
  2 ** 53,
  1n,
  Symbol('s'),
  [],
  ['f'],
  cyclic,
  () => {},
  throwing,
  Buffer.from('f'),
  new String('f'),
  '\uD800',
];

test('bad input of any type is refused, and changes nothing', async (t) => {
  const box = sandbox(t, { f: 'keep' });
  assert.deepEqual(Object.keys(VALID).sort(), Object.keys(tools).sort());
  for (const [name, valid] of Object.entries(VALID)) {
    const refuses = async (input, context, message) => {
      const { error } = await tools[name].execute(input, context);
      assert.match(error?.code ?? `${name} accepted it`, /VALIDATION_FAILED|PERMISSION_DENIED/);
      assert.ok(error.message.isWellFormed() && message.test(error.message), error.message);
    };
    for (const junk of JUNK) {
      for (const key of Object.keys(tools[name].inputSchema.shape)) {
        if ((key === 'exclude' && Array.isArray(junk)) || (key === 'start_line' && junk === -1)) continue;
        await refuses({ ...valid, [key]: junk }, box.context, new RegExp(`${key}|boom`));
      }
      await refuses(valid, junk, /cwd|boom/);
      await refuses(valid, { ...box.context, cwd: junk }, /cwd/);
      await refuses(valid, { ...box.context, signal: junk }, /signal|boom/);
      await refuses(
        valid,
        { cwd: box.root, constraints: { maxFileSize: typeof junk === 'number' ? -1 : junk } },
        /maxFileSize/,
      );
    }
    for (const input of [undefined, null, 'f', 7, [], throwing]) await refuses(input, box.context, /Invalid/);
    await refuses(valid, undefined, /cwd/);
    await refuses({ ...valid, dryRun: true }, box.context, /dryRun/);
    if ('path' in valid) await refuses({ ...valid, path: 'f\0.txt' }, box.context, /NUL/);
  }
  assert.deepEqual(snapshot(box.root), { f: 'keep' });
});

test('null is absent, and an absurd path gets a short error', async (t) => {
  const box = sandbox(t, { f: 'text' });
  assert.equal((await box.ok('read_file', { path: 'f', offset: null, limit: null, encoding: null })).content, 'text');
  await box.fails('write_file', { path: 'f', content: null }, 'invalid_input', /content/);
  for (const within of [box, await box.withRules()]) {
    for (const path of ['x'.repeat(1e6), 'x/'.repeat(2e4), 'x/'.repeat(1e5)]) {
      const { error } = await within.call('read_file', { path });
      assert.ok(error.message.length < 2000, error.code);
    }
  }
});

test('an aborted call says so and changes nothing', async (t) => {
  const box = sandbox(t, { f: 'keep', ...random(2).tree(300) });
  committed(box.root);
  const before = snapshot(box.root);
  for (const [name, input] of Object.entries(VALID))
    await box.with({}, { signal: AbortSignal.abort() }).fails(name, input, 'ABORTED');

  // The predicate runs in the middle of a call, which makes the moment of the abort certain.
  for (const [name, input] of Object.entries(VALID)) {
    const controller = new AbortController();
    const isDenied = () => controller.abort();
    await box.with({ fileAccessRules: { isDenied } }, { signal: controller.signal }).fails(name, input, 'ABORTED');
  }
  assert.deepEqual(snapshot(box.root), before);
});

test('one signal serves many calls with one listener, and keeps none', async (t) => {
  const { signal } = new AbortController();
  const box = sandbox(t, { f: '' }).with({}, { signal });
  const calls = Array.from({ length: 500 }, () => box.ok('read_file', { path: 'f' }));
  assert.equal(getEventListeners(signal, 'abort').length, 1);
  await Promise.all(calls);
  assert.equal(getEventListeners(signal, 'abort').length, 0);
});

test('the process stays alive for a call, and exits when idle', (t) => {
  const box = sandbox(t, { f: 'text' });
  assert.equal(
    inChild(box.context, "call('read_file', { path: 'f' }).then(({ data }) => report(data.content));"),
    'text',
  );
  assert.equal(inChild(box.context, "report('never called');"), 'never called');
});
