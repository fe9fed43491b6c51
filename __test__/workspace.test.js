import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { FilesystemError, openWorkspace } from '@makaio/tools-filesystem';
import { inChildren } from './support/child.js';
import { committed } from './support/git.js';
import { IMAGES } from './support/images.js';
import {
  callsIn,
  FIFO,
  FOLDER,
  link,
  linuxOnly,
  opened,
  plant,
  raw,
  renamableSandbox,
  sandbox,
  snapshot,
  unixOnly,
  utf16,
} from './support/sandbox.js';

const MARKER = '.maka-workspace.json';
const names = ({ entries }) => entries.map(({ path }) => path);

test('the identity is made once, is excluded from git, and moves with the folder', async (t) => {
  const box = renamableSandbox(t, { 'sub/f': '' });
  const git = committed(box.root);
  plant(box.root, { '.git/info/exclude': 'mine' });
  git('worktree', 'add', '-q', join(box.base, 'linked'));
  const ids = [];
  for (const folder of [box.path('sub'), box.path('sub'), join(box.base, 'linked')]) {
    const workspace = await openWorkspace(folder);
    ids.push(await workspace.prepareIdentity());
    await workspace.close();
  }
  assert.match(ids[0], /^workspace:v1:[0-9a-f-]{14}4[0-9a-f-]{21}$/);
  assert.deepEqual([ids[1] === ids[0], ids[2] === ids[0], git('status', '-s')], [true, false, '']);
  assert.equal(box.read(`sub/${MARKER}`), `{"schemaVersion":1,"workspaceId":"${ids[0].slice(13)}"}\n`);
  assert.equal(box.read('.git/info/exclude'), `mine\n${MARKER}\n`);
  fs.renameSync(box.path('sub'), box.path('moved'));
  assert.equal(await (await opened(t, box.path('moved'))).prepareIdentity(), ids[0]);
});

test('eight processes agree on one identity', async (t) => {
  const box = sandbox(t);
  committed(box.root);
  const ids = await inChildren(
    8,
    box.context,
    'const workspace = await api.openWorkspace(context.cwd); await allReady(); report(await workspace.prepareIdentity());',
  );
  assert.deepEqual(
    [new Set(ids).size, box.read('.git/info/exclude').split(MARKER).length, fs.readdirSync(box.root)],
    [1, 2, ['.git', MARKER]],
  );
});

test('a bad marker is never replaced, and a bad repository is never gone around', unixOnly, async (t) => {
  for (const marker of [
    '',
    '{}',
    '{"schemaVersion":2,"workspaceId":"0e9f3c5a-7b1d-4c2e-8f6a-1d2c3b4a5e6f"}',
    '{"schemaVersion":1,"workspaceId":"x"}',
    link('../outside/secret'),
    FIFO,
    FOLDER,
  ]) {
    const box = sandbox(t, { [MARKER]: marker });
    const before = snapshot(box.base);
    await assert.rejects((await opened(t, box.root)).prepareIdentity(), { reason: 'invalid_marker' });
    assert.deepEqual(snapshot(box.base), before);
  }
  const box = sandbox(t);
  committed(box.root);
  plant(box.root, { 'inner/.git': 'junk', '.git/info/exclude': '' });
  await (await opened(t, box.path('inner'))).prepareIdentity();
  assert.equal(box.read('.git/info/exclude'), '');
  fs.rmSync(box.path('.git/info/exclude'));
  plant(box.root, { '.git/info/exclude': link('../../../outside/secret') });
  await assert.rejects((await opened(t, box.root)).prepareIdentity(), FilesystemError);
  assert.deepEqual([box.read('../outside/secret'), fs.existsSync(box.path(MARKER))], ['SECRET', false]);
});

test('a listing is live, in byte order, and paged', async (t) => {
  const many = Array.from({ length: 2500 }, (_, index) => `many/${index}`);
  const box = sandbox(t, {
    '.gitignore': 'dist/\n*.log',
    'dist/o': '',
    'a.log': '',
    Z: '',
    '.git/HEAD': '',
    [MARKER]: '',
    ...Object.fromEntries(many.map((name) => [name, ''])),
  });
  const workspace = await opened(t, box.root);
  const { entries } = await workspace.list();
  assert.deepEqual(
    entries.map(({ path, kind, ignored }) => `${path} ${kind} ${ignored}`),
    ['.gitignore file false', 'Z file false', 'a.log file true', 'dist directory true', 'many directory false'],
  );
  assert.deepEqual(await workspace.list('dist'), {
    entries: [{ path: 'dist/o', kind: 'file', ignored: true }],
    next: null,
  });
  const pages = [await workspace.list('many')];
  while (pages.at(-1).next) pages.push(await workspace.list('many', { cursor: pages.at(-1).next }));
  assert.deepEqual([pages.flatMap(names), pages.length], [many.sort(), 3]);
  await assert.rejects(workspace.list('dist', { cursor: pages[0].next }), { reason: 'invalid_cursor' });
});

test('a capture is the whole file, and its version guards a write', unixOnly, async (t) => {
  const box = sandbox(t, {
    text: '\uFEFFa\r\n',
    wide: utf16('w'),
    image: IMAGES['image/gif'],
    binary: raw('\xFF\0'),
    folder: FOLDER,
    pipe: FIFO,
  });
  const workspace = await opened(t, box.root);
  const { version, ...text } = await workspace.capture('text');
  assert.deepEqual(text, {
    kind: 'text',
    content: '\uFEFFa\r\n',
    digest: createHash('sha256').update('\uFEFFa\r\n').digest('hex'),
  });
  const captures = await Promise.all(
    ['wide', 'image', 'binary', 'folder', 'pipe', 'absent', 'text/x'].map((path) => workspace.capture(path)),
  );
  assert.deepEqual(
    captures.map(({ kind, content, data, size }) => [kind, content ?? data ?? size].join()),
    [
      'text,w',
      `image,${IMAGES['image/gif'].toString('base64')}`,
      'binary,2',
      'unsupported,',
      'unsupported,',
      'absent,',
      'absent,',
    ],
  );

  const written = await workspace.write('text', 'b', { expectedVersion: version });
  assert.deepEqual(written, {
    bytesWritten: 1,
    created: false,
    previousContent: '\uFEFFa\r\n',
    version: (await workspace.capture('text')).version,
  });
  assert.deepEqual(await workspace.capture('text', { expectedVersion: version }), { kind: 'changed' });
  for (const path of ['text', 'absent'])
    await assert.rejects(workspace.write(path, 'c', { expectedVersion: version }), {
      code: 'VALIDATION_FAILED',
      reason: 'content_changed',
    });
  assert.equal('previousContent' in (await workspace.write('binary', Buffer.from([1]))), false);
  assert.deepEqual([(await workspace.write('new/f', '')).created, box.read('text')], [true, 'b']);
});

test('every listed name can be opened', linuxOnly, async (t) => {
  const box = sandbox(t);
  const workspace = await opened(t, box.root);
  await workspace.write({ bytesBase64: raw('n\xFF').toString('base64') }, 'text');
  const [entry] = (await workspace.list('')).entries;
  assert.deepEqual([entry.path, (await workspace.capture(entry)).content], ['n\uFFFD', 'text']);
});

test('bad input is refused, and so is a call after close', unixOnly, async (t) => {
  const box = sandbox(t, { f: 'keep', '.git/config': '', meta: link('.git'), out: link('../outside') });
  const workspace = await opened(t, box.root);
  for (const path of [
    '/etc',
    '../outside',
    'a/../f',
    './f',
    'a//b',
    'f/',
    '.git/config',
    'a/.GIT',
    'f\0',
    '\uD800',
    7,
    null,
    { bytesBase64: '*' },
  ]) {
    await assert.rejects(workspace.write(path, 'x'), { name: 'FilesystemError', code: 'VALIDATION_FAILED' });
  }
  for (const path of ['meta/config', 'out/secret'])
    await assert.rejects(workspace.capture(path), { code: 'PERMISSION_DENIED' });
  await assert.rejects(
    workspace.applyPatch('*** Begin Patch\n*** Delete File: f\n*** End Patch', { dry_run: true }),
    /Unknown option dry_run/,
  );
  await assert.rejects(workspace.write('f', {}), /content/);
  await assert.rejects(workspace.write('f', 'x', { signal: AbortSignal.abort() }), { code: 'ABORTED' });
  await assert.rejects(openWorkspace(box.path('f')), { reason: 'not_a_directory' });
  const underway = workspace.write('g', 'x'.repeat(1e7));
  await workspace[Symbol.asyncDispose]();
  assert.deepEqual([box.read('g').length, box.read('f'), (await underway).created], [1e7, 'keep', true]);
  await assert.rejects(workspace.list(), { reason: 'closed' });
});

test('a patch may make links but not go through them, and a conflict names every file', unixOnly, async (t) => {
  const box = sandbox(t, { a: 'a\n', b: 'b\n' });
  const workspace = await opened(t, box.root);
  const add = (path, mode, line) =>
    `diff --git a/${path} b/${path}\nnew file mode ${mode}\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+${line}\n\\ No newline at end of file\n`;
  const outward = add('l', 120000, '../outside');
  await assert.rejects(workspace.applyPatch(outward + add('l/x', 100644, 'x')), { reason: 'not_a_directory' });
  await assert.rejects(workspace.applyPatch(`${outward}--- a/l\n+++ b/l\n@@ -0,0 +1 @@\n+x\n`), {
    reason: 'is_symlink',
  });
  await assert.rejects(
    workspace.applyPatch(['a', 'b'].map((name) => `--- a/${name}\n+++ b/${name}\n@@ -1 +1 @@\n-x\n+y\n`).join('')),
    { details: { reason: 'no_match', hunk: 1, path: box.path('a'), files: [box.path('a'), box.path('b')] } },
  );
  await workspace.applyPatch(Buffer.from(outward));
  assert.deepEqual([snapshot(box.root).l, snapshot(box.outside)], [link('../outside'), { secret: 'SECRET' }]);
});

test('private paths never show, through any tool or call', unixOnly, async (t) => {
  const box = sandbox(t, {
    'host/state/key': 'PRIVATE',
    'host/open': 'open',
    'logs/l': 'PRIVATE',
    door: link('host/state'),
  });
  committed(box.root);
  plant(box.root, { 'host/state/key': 'PRIVATE 2', 'logs/new': 'PRIVATE' });
  const options = { stateRoot: box.path('host/state'), privatePaths: [box.path('logs'), box.path('later')] };
  const workspace = await opened(t, box.root, options);
  const { cwd, constraints } = JSON.parse(JSON.stringify(workspace.context));
  const tools = callsIn({
    cwd,
    constraints: {
      ...constraints,
      allowedDirectories: [box.base],
      fileAccessRules: { allowedDirectories: ['/'], isDenied: () => false },
    },
  });
  const before = snapshot(box.base);
  const everywhere = { include_hidden: true, include_ignored: true, follow_symlinks: true };
  const answers = [
    await workspace.list(),
    await workspace.list('host'),
    await tools.ok('list_directory', { path: '.', recursive: true }),
    await tools.ok('glob_files', { pattern: '**', type: 'any', ...everywhere }),
    await tools.ok('grep_files', { pattern: '', ...everywhere }),
    await tools.ok('git_status', {}),
    await tools.ok('git_diff', {}),
    await tools.fails('read_file', { path: 'log' }, 'RESOURCE_NOT_FOUND'),
  ];
  assert.doesNotMatch(JSON.stringify(answers), /PRIVATE|state|logs/);
  for (const path of ['host/state/key', 'door/key', 'logs/l', 'later/x']) {
    await tools.fails('write_file', { path, content: '', createDirectories: true }, 'PERMISSION_DENIED');
    for (const attempt of [workspace.capture(path), workspace.write(path, ''), workspace.watch(path)].map((call) =>
      assert.rejects(call, { code: 'PERMISSION_DENIED' }),
    ))
      await attempt;
  }
  await tools.fails('read_file', { path: '../outside/secret' }, 'outside_scope');
  await tools.fails('move_file', { source: 'host', destination: 'x' }, 'protected_path');
  await tools.fails('delete_path', { path: 'host', recursive: true }, 'protected_path');
  await callsIn({ cwd, constraints: { ...constraints, allowedDirectories: [] } }).fails(
    'read_file',
    { path: 'host/open' },
    'outside_scope',
  );
  for (const folder of ['host/state', 'door', 'logs'])
    await assert.rejects(openWorkspace(box.path(folder), options), { reason: 'private_path' });
  assert.deepEqual(snapshot(box.base), before);
});

test('replacing the folder never redirects a call', unixOnly, async (t) => {
  for (const replace of [
    (root) => fs.mkdirSync(root),
    (root) => fs.symlinkSync('outside', root),
    (root) => fs.symlinkSync('moved', root),
  ]) {
    const box = renamableSandbox(t);
    const workspace = await opened(t, box.root);
    fs.renameSync(box.root, join(box.base, 'moved'));
    replace(box.root);
    const before = snapshot(box.base);
    for (const call of [
      () => workspace.list(),
      () => workspace.write('f', ''),
      () => workspace.prepareIdentity(),
      () => workspace.watch(),
    ])
      await assert.rejects(call, { reason: 'directory_changed' });
    await callsIn(workspace.context).fails('write_file', { path: 'f', content: '' }, 'directory_changed');
    assert.deepEqual(snapshot(box.base), before);
  }
  const box = sandbox(t);
  const first = await openWorkspace(box.root);
  await first.close();
  await opened(t, box.root, { expectedIdentity: first.directoryIdentity });
  fs.rmdirSync(box.root);
  fs.mkdirSync(box.root);
  await assert.rejects(openWorkspace(box.root, { expectedIdentity: first.directoryIdentity }), {
    reason: 'directory_changed',
  });
});
