import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { DROP_ROOT, inChild, program } from './support/child.js';
import { FOLDER, link, sandbox, snapshot, unixOnly, utf16 } from './support/sandbox.js';

test('a write stores exactly the text given', async (t) => {
  const box = sandbox(t, { dir: FOLDER });
  for (const content of ['&lt;i&gt; \\n \\0', '\uFEFFa\r\n\0😀'.repeat(9), 'short', '']) {
    assert.equal((await box.ok('write_file', { path: 'f', content })).bytesWritten, Buffer.byteLength(content));
    assert.equal(box.read('f'), content);
  }
  await box.fails('write_file', { path: 'new/f', content: '' }, 'RESOURCE_NOT_FOUND', /createDirectories/);
  await box.fails('write_file', { path: 'dir', content: '' }, 'VALIDATION_FAILED');
});

test('modes, inodes and links survive a write', unixOnly, async (t) => {
  const box = sandbox(t, { run: 'old', key: 'old', 'AGENTS.md': 'old', 'CLAUDE.md': link('AGENTS.md') });
  fs.chmodSync(box.path('run'), 0o755);
  fs.chmodSync(box.path('key'), 0o600);
  fs.linkSync(box.path('run'), box.path('hard'));
  const identities = () =>
    ['run', 'key', 'AGENTS.md', 'CLAUDE.md']
      .map((name) => fs.lstatSync(box.path(name)))
      .map(({ ino, mode }) => [ino, mode]);
  const before = identities();
  for (const path of ['run', 'key', 'CLAUDE.md']) await box.ok('write_file', { path, content: 'new' });
  assert.deepEqual(identities(), before);
  assert.deepEqual([box.read('hard'), box.read('AGENTS.md')], ['new', 'new']);
  await box.fails('delete_file', { path: 'CLAUDE.md' }, 'VALIDATION_FAILED', /symbolic link/);
});

test('a read-only file is refused, and a write-only one is written', unixOnly, (t) => {
  const box = sandbox(t, { locked: 'keep', drop: 'older' });
  for (const [path, mode] of [
    [box.base, 0o755],
    [box.root, 0o777],
    [box.path('locked'), 0o444],
    [box.path('drop'), 0o222],
  ])
    fs.chmodSync(path, mode);
  const [locked, dropped] = inChild(
    box.context,
    `${DROP_ROOT}
    report(await Promise.all(['locked', 'drop'].map((path) => call('write_file', { path, content: 'new' }))));`,
  );
  fs.chmodSync(box.path('drop'), 0o600);
  assert.deepEqual([locked.error.code, dropped.success], ['PERMISSION_DENIED', true]);
  assert.deepEqual(snapshot(box.root), { locked: 'keep', drop: 'new' });
});

test('a write that fails leaves everything as it was', unixOnly, (t) => {
  const box = sandbox(t, { small: 'keep\n', large: 'k'.repeat(200_000) });
  const before = snapshot(box.root);
  const codes = inChild(
    box.context,
    `
    const inputs = [{ path: 'small' }, { path: 'large' }, { path: 'small', append: true }, { path: 'a/b/new', createDirectories: true }];
    const results = await Promise.all(inputs.map((input) => call('write_file', { ...input, content: 'x'.repeat(100_000) })));
    report(results.map(({ error }) => error.code));`,
    { shell: "trap '' XFSZ; ulimit -f 8" },
  );
  assert.deepEqual(codes, Array(4).fill('RESOURCE_EXHAUSTED'));
  assert.deepEqual(snapshot(box.root), before);
});

test('maxFileSize bounds reads and the result of a write or append', async (t) => {
  const box = sandbox(t, { five: '12345', six: '123456', wide: utf16('') }).with({ maxFileSize: 5 });
  await box.ok('read_file', { path: 'five' });
  await box.fails('read_file', { path: 'six', limit: 1 }, 'file_too_large', /6 bytes.*5 bytes/);
  await box.fails('read_file', { path: 'six', encoding: 'base64' }, 'file_too_large');
  await box.fails('write_file', { path: 'new', content: 'ééé' }, 'file_too_large');
  await box.fails('write_file', { path: 'five', content: '6', append: true }, 'file_too_large');
  await box.fails('write_file', { path: 'wide', content: 'xy', append: true }, 'file_too_large');
  await box.ok('write_file', { path: 'six', content: '1' });
  assert.deepEqual(snapshot(box.root), { five: '12345', six: '1', wide: '\xFF\xFE' });
});

test('calls on one path apply in the order made, even when some are aborted', async (t) => {
  const box = sandbox(t);
  const controller = new AbortController();
  const abortable = box.with({}, { signal: controller.signal });
  const steps = Array.from({ length: 500 }, (_, index) => [
    (index % 5 ? box : abortable).call('write_file', { path: 'log', content: `${index},`, append: true }),
    box.call('read_file', { path: './log' }),
  ]);
  controller.abort();
  let expected = '';
  for (const [index, [write, read]] of steps.entries()) {
    const { success, error } = await write;
    if (success) expected += `${index},`;
    else assert.deepEqual([error.code, index % 5], ['ABORTED', 0]);
    assert.equal((await read).data?.content ?? '', expected);
  }
});

test('a read never sees half of a write, whatever name or thread that comes through', unixOnly, async (t) => {
  const box = sandbox(t, { f: 'a'.repeat(300_000), alias: link('f') });
  fs.linkSync(box.path('f'), box.path('hard'));
  const writes = `for (let round = 0; round < 150; round++) {
    await Promise.all([call('write_file', { path: 'alias', content: 'b'.repeat(600_000) }), call('write_file', { path: 'hard', content: 'c'.repeat(200_000) })]);
  }`;
  let isWriting = true;
  const worker = new Worker(new URL(`data:text/javascript,${encodeURIComponent(program(box.context, writes))}`));
  const exit = once(worker, 'exit').finally(() => {
    isWriting = false;
  });
  const seen = new Set();
  while (isWriting) {
    const { content } = await box.ok('read_file', { path: 'f' });
    assert.ok(content === content[0].repeat({ a: 300_000, b: 600_000, c: 200_000 }[content[0]]));
    seen.add(content[0]);
  }
  assert.deepEqual(await exit, [0]);
  assert.ok(seen.size > 1);
});

const ENDINGS = {
  'process.exit()': [`await writeLarge(); process.exit(0);`, 0],
  'an uncaught error': [`await writeLarge(); throw new Error('crash');`, 1],
};
const WRITE_LARGE = `async function writeLarge() {
  call('write_file', { path: 'f', content: 'n'.repeat(60e6) });
  call('list_directory', { path: '.' }, { constraints: { fileAccessRules: { isDenied: () => false } } });
  while (fs.statSync(context.cwd + '/f').size === 3);
}`;

for (const [ending, [body, status]] of Object.entries(ENDINGS)) {
  test(`${ending} waits for a write that has begun`, (t) => {
    const box = sandbox(t, { f: 'old' });
    inChild(box.context, `${WRITE_LARGE} ${body}`, { status });
    assert.ok(box.read('f') === 'n'.repeat(60e6));
  });
}

test('terminating a worker waits for a write that has begun', (t) => {
  const box = sandbox(t, { f: 'old' });
  const inner = program(box.context, `${WRITE_LARGE} await writeLarge(); for (;;);`);
  const size = inChild(
    box.context,
    `
    const { Worker } = await import('node:worker_threads');
    const worker = new Worker(new URL('data:text/javascript,' + encodeURIComponent(${JSON.stringify(inner)})), { execArgv: [] });
    while (fs.statSync(context.cwd + '/f').size === 3) await new Promise(setImmediate);
    await worker.terminate();
    report(fs.statSync(context.cwd + '/f').size);`,
  );
  assert.equal(size, 60e6);
  assert.ok(box.read('f') === 'n'.repeat(60e6));
});
