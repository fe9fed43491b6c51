import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openWorkspace } from '@makaio/tools-filesystem';
import { actions, exactly, filesIn, refused, sizeOf, withCheckpoints } from './support/checkpoints.js';
import { DROP_ROOT, inChild, PEAK_GROWTH } from './support/child.js';
import { committed, gitIn } from './support/git.js';
import { random } from './support/random.js';
import { FIFO, FOLDER, link, linuxOnly, opened, plant, raw, sandbox, snapshot, unixOnly } from './support/sandbox.js';

test('a turn is shown, taken back and redone, also after a restart', async (t) => {
  const { box, workspace, open } = await withCheckpoints(t, { a: '1\n2\n', 'src/b': 'b\n', '.hidden': 'h\n' });
  const first = await workspace.checkpoint({ label: 'turn 1' });
  assert.deepEqual(first, { id: first.id, label: 'turn 1', createdAt: first.createdAt, notCaptured: [] });
  assert.ok(Math.abs(Date.parse(first.createdAt) - Date.now()) < 60_000);
  const before = exactly(box.root);
  fs.rmSync(box.path('src'), { recursive: true });
  plant(box.root, { a: '1\n3\n4\n', 'new/c': 'c\n', empty: FOLDER });
  const after = exactly(box.root);

  const files = [
    { path: 'a', action: 'updated', additions: 2, deletions: 1 },
    { path: 'new/c', action: 'added', additions: 1, deletions: 0 },
    { path: 'src/b', action: 'deleted', additions: 0, deletions: 1 },
  ];
  assert.deepEqual(await workspace.changes(first.id, { statOnly: true }), { files, patch: '' });
  assert.deepEqual(actions(await workspace.changes(first.id, { paths: ['new', 'none'] })), ['added new/c']);
  const dry = await workspace.restore(first.id, { dryRun: true });
  assert.deepEqual([actions(dry), dry.redo], [['updated a', 'deleted new/c', 'added src/b'], null]);
  assert.deepEqual([exactly(box.root), await workspace.checkpoints()], [after, [first]]);

  const untouched = fs.statSync(box.path('.hidden'), { bigint: true }).ctimeNs;
  const later = await open();
  const { files: restored, redo } = await later.restore(first.id);
  assert.deepEqual([restored, exactly(box.root)], [dry.files, before]);
  assert.equal(fs.statSync(box.path('.hidden'), { bigint: true }).ctimeNs, untouched);
  assert.deepEqual((await later.changes(first.id, { to: redo })).files, files);
  assert.deepEqual(
    (await later.checkpoints()).map(({ id }) => id),
    [first.id, redo],
  );
  await later.restore(redo);
  assert.deepEqual(exactly(box.root), after);
  await refused((await open(undefined, box.outside)).restore(first.id), 'checkpoint_not_found');
});

test('git applies the patch, whatever changed', unixOnly, async (t) => {
  const files = {
    text: 'a\r\nb',
    binary: raw('\0\x01'),
    latin: raw('\xe9\n'),
    run: 'x\n',
    swap: 'f\n',
    l: link('text'),
  };
  const { box, workspace, save } = await withCheckpoints(t, { ...files, 'a "b"\té': '' });
  const copy = sandbox(t, { ...files, 'a "b"\té': '' });
  const id = await save();
  for (const name of ['swap', 'l', 'a "b"\té']) fs.rmSync(box.path(name));
  plant(box.root, {
    text: 'a\r\nc',
    binary: raw('\0\x02'),
    latin: raw('\xe8\n'),
    'swap/in': '',
    l: 'file\n',
    m: link('x'),
  });
  fs.chmodSync(box.path('run'), 0o755);
  const { patch } = await workspace.changes(id);
  assert.equal((await workspace.changes(id, { to: await save() })).patch, patch);
  gitIn(copy.root)('apply', { input: patch });
  assert.deepEqual(snapshot(copy.root, { modes: true }), snapshot(box.root, { modes: true }));
});

test('paths limit a restore, and the folders above them come back as they were', unixOnly, async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { 'd/e/f': 'f', 'd/g': 'g', h: 'h' });
  fs.chmodSync(box.path('d'), 0o700);
  const id = await save();
  fs.rmSync(box.path('d'), { recursive: true });
  plant(box.root, { h: 'later', d: link(box.outside) });
  await refused(workspace.restore(id, { paths: ['d/e'] }), 'conflict', / in d\. /);
  fs.rmSync(box.path('d'));
  assert.deepEqual((await workspace.restore(id, { paths: [] })).files, []);
  assert.deepEqual(actions(await workspace.restore(id, { paths: ['d/e'] })), ['added d/e/f']);
  assert.deepEqual(snapshot(box.root, { folders: false }), { 'd/e/f': 'f', h: 'later' });
  assert.equal(fs.statSync(box.path('d')).mode & 0o777, 0o700);
  assert.deepEqual(snapshot(box.outside), { secret: 'SECRET' });
  for (const paths of [['../outside'], ['/d'], ['.git']])
    await refused(workspace.restore(id, { paths }), 'invalid_path');
});

test('what is not captured is listed or left out, and never touched', unixOnly, async (t) => {
  const files = {
    '.gitignore': '*.log\n',
    'a.log': '1',
    '.env': 'KEY=1',
    big: 'x'.repeat(101),
    pipe: FIFO,
    grows: 's',
  };
  const { box, workspace, store } = await withCheckpoints(t, files, { maxFileSize: 100 });
  await workspace.prepareIdentity();
  const { id, notCaptured } = await workspace.checkpoint();
  assert.deepEqual(notCaptured, [
    { path: 'big', reason: 'file_too_large' },
    { path: 'pipe', reason: 'special_file' },
  ]);
  const later = { 'a.log': '2', '.env': 'KEY=2', big: 'small', grows: 'y'.repeat(101), 'new/b.tmp': 'kept' };
  plant(box.root, { ...later, '.gitignore': '*.tmp\n', 'new/c': 'goes' });
  fs.rmSync(box.path('pipe'));
  const changes = await workspace.changes(id);
  assert.deepEqual(actions(changes), ['updated .gitignore', 'updated grows', 'added new/c']);
  assert.deepEqual(
    changes.skipped.map(({ path }) => path),
    ['a.log', 'big', 'grows', 'pipe'],
  );
  const { skipped } = await workspace.restore(id);
  assert.deepEqual(skipped, [
    { path: 'big', reason: 'file_too_large' },
    { path: 'new/b.tmp', reason: 'excluded' },
    { path: 'pipe', reason: 'special_file' },
  ]);
  for (const [name, content] of Object.entries({ ...later, grows: 's' })) assert.equal(box.read(name), content);
  assert.deepEqual([box.read('.gitignore'), fs.readdirSync(box.path('new'))], ['*.log\n', ['b.tmp']]);
  for (const path of [store, ...fs.readdirSync(store).map((name) => join(store, name))])
    assert.equal(fs.statSync(path).mode & 0o077, 0, path);
});

test('a restore lifts no deny rule unless it is asked to, and a newer rule keeps its file out of a patch', async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { '.makaioignore': '*.key\n', token: 'SECRET 1' });
  const first = await save();
  plant(box.root, { token: 'SECRET 2' });
  const second = await save();
  plant(box.root, { '.makaioignore': 'token\n' });
  assert.deepEqual(await workspace.changes(first, { to: second }), { files: [], patch: '' });
  assert.deepEqual((await workspace.restore(first)).skipped, [
    { path: '.makaioignore', reason: 'protected_path' },
    { path: 'token', reason: 'excluded' },
  ]);
  assert.deepEqual(actions(await workspace.restore(first, { paths: ['.makaioignore'] })), ['updated .makaioignore']);

  fs.rmSync(box.path('.makaioignore'));
  plant(box.root, { 'new.key': 'only copy' });
  const restored = await workspace.restore(first);
  assert.deepEqual(actions(restored), ['added .makaioignore', 'deleted new.key', 'updated token']);
  await workspace.restore(restored.redo);
  assert.equal(box.read('new.key'), 'only copy');
});

test('a git folder under another name is not rewound', async (t) => {
  const prepare = ({ root }) => committed(root, '--separate-git-dir', join(root, '.bare'));
  const { box, workspace, save, prepared: git } = await withCheckpoints(t, { f: 'old' }, undefined, prepare);
  const id = await save();
  plant(box.root, { f: 'new' });
  git('commit', '-qm', 'Later', 'f');
  const metadata = exactly(box.path('.bare'));
  assert.deepEqual([actions(await workspace.restore(id)), exactly(box.path('.bare'))], [['updated f'], metadata]);
});

test('a program that is running is replaced', linuxOnly, async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { program: 'old' });
  const id = await save();
  fs.copyFileSync('/bin/sleep', box.path('program'));
  const child = spawn(box.path('program'), ['60'], { argv0: 'sleep' });
  t.after(() => child.kill());
  await workspace.restore(id);
  assert.equal(box.read('program'), 'old');
});

test('a turn that outgrew the store can still be taken back', async (t) => {
  const files = { '.gitignore': 'data\n', 'data/large': randomBytes(200_000), 'src/f': 'old', kept: 'k' };
  const { box, workspace, save } = await withCheckpoints(t, files, { maxBytes: 100_000 });
  const [id, before] = [await save(), exactly(box.root)];
  plant(box.root, { '.gitignore': '', 'src/f': 'new', 'src/g': 'g' });
  const after = exactly(box.root);
  const { redo } = await workspace.restore(id);
  assert.deepEqual(exactly(box.root), before);
  await workspace.restore(redo);
  assert.deepEqual(exactly(box.root), after);
});

test('a file with another name is replaced, so that name keeps its content', async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { f: 'old' });
  const id = await save();
  fs.rmSync(box.path('f'));
  fs.linkSync(join(box.outside, 'secret'), box.path('f'));
  await workspace.restore(id);
  assert.deepEqual([box.read('f'), snapshot(box.outside)], ['old', { secret: 'SECRET' }]);
});

test('a user who is not root gets read-only files and folders back, and hears of unreadable ones', linuxOnly, (t) => {
  const box = sandbox(t);
  for (const folder of [box.base, box.root]) fs.chmodSync(folder, 0o777);
  const { notCaptured, found, names } = inChild(
    { cwd: box.root },
    `${DROP_ROOT} process.chdir(context.cwd); process.umask(0o077);
    const put = (modes) => Object.entries(modes).forEach(([path, mode]) => fs.chmodSync(path, mode));
    for (const name of ['locked', 'open', 'gone', 'closed']) { fs.mkdirSync(name); fs.writeFileSync(name + '/f', 'old'); }
    fs.writeFileSync('unreadable', '');
    put({ 'locked/f': 0o444, locked: 0o555, 'open/f': 0o664, 'gone/f': 0o444, gone: 0o555, closed: 0o644, unreadable: 0 });
    const workspace = await api.openWorkspace('.', { stateRoot: '../state' });
    const { id, notCaptured } = await workspace.checkpoint();
    put({ 'locked/f': 0o644, locked: 0o755, gone: 0o755 });
    for (const name of ['locked/f', 'open/f']) fs.writeFileSync(name, 'new');
    fs.rmSync('gone', { recursive: true });
    put({ 'open/f': 0o444, open: 0o555, locked: 0o555 });
    fs.mkdirSync('cache/inner', { recursive: true });
    fs.writeFileSync('cache/inner/f', '');
    put({ 'cache/inner': 0o555, cache: 0o555 });
    await workspace.restore(id);
    const mode = (path) => (fs.statSync(path).mode & 0o777).toString(8);
    const found = ['locked', 'open', 'gone'].map((name) => [mode(name), fs.readdirSync(name), mode(name + '/f'), fs.readFileSync(name + '/f', 'utf8')].join());
    put({ locked: 0o755, gone: 0o755, closed: 0o755 });
    report({ notCaptured, found, names: fs.readdirSync('.') });`,
    { env: { MAKAIO_FS_STATE_DIR: join(box.base, 'own') } },
  );
  assert.deepEqual(notCaptured, [
    { path: 'closed', reason: 'os_denied' },
    { path: 'unreadable', reason: 'os_denied' },
  ]);
  assert.deepEqual(names, ['closed', 'gone', 'locked', 'open', 'unreadable']);
  assert.deepEqual(found, ['555,f,444,old', '700,f,664,old', '555,f,444,old']);
});

test('a checkpoint shares nothing with the repository, and holds none of its history', unixOnly, async (t) => {
  const files = Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`d/${at}`, randomBytes(100_000)]));
  const prepare = (box) => {
    const git = committed(box.root);
    // Git then stores one of the two versions as a delta.
    for (let at = 0; at < 50; at++) fs.truncateSync(box.path(`d/${at}`), 99_000);
    git('rm', '-q', 'history');
    git('commit', '-qam', 'Shorter');
    git('gc', '-q');
  };
  const content = { ...files, history: randomBytes(3e6), 'd/large': randomBytes(2e6) };
  const { box, workspace, save, store } = await withCheckpoints(t, content, undefined, prepare);
  const [metadata, saved] = [exactly(box.path('.git')), exactly(box.path('d'))];
  const id = await save();
  assert.ok(sizeOf(store) < 12.1e6, `${sizeOf(store)} bytes`);
  assert.deepEqual(exactly(box.path('.git')), metadata);

  for (const name of filesIn(box.root)) {
    const { size, mode } = fs.statSync(box.path(name));
    fs.chmodSync(box.path(name), mode | 0o200);
    fs.writeFileSync(box.path(name), Buffer.alloc(size, 'x'), { flag: 'r+' });
  }
  await workspace.restore(id);
  assert.deepEqual(exactly(box.path('d')), saved);
});

test("damage in a pack, ours or git's, is not handed on to a new checkpoint", unixOnly, async (t) => {
  const files = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`d/${at}`, randomBytes(100_000)]));
  const { box, workspace, save, store } = await withCheckpoints(t, files, undefined, ({ root }) =>
    committed(root)('gc', '-q'),
  );
  const content = exactly(box.path('d'));
  for (const folder of [box.path('.git/objects/pack'), store]) {
    for (const path of fs
      .readdirSync(folder)
      .filter((name) => name.endsWith('.pack'))
      .map((name) => join(folder, name))) {
      const bytes = fs.readFileSync(path);
      for (let at = 1000; at < bytes.length - 5000; at += 150_000) bytes[at]++;
      fs.chmodSync(path, 0o600);
      fs.writeFileSync(path, bytes);
    }
    const id = await save();
    fs.rmSync(box.path('d'), { recursive: true });
    await workspace.forget(await save());
    await workspace.restore(id);
    assert.deepEqual(exactly(box.path('d')), content);
  }
});

test('a workspace that the repository around it ignores is still captured', async (t) => {
  const box = sandbox(t, { '.gitignore': '*\n', 'project/f': 'old' });
  committed(box.root);
  const workspace = await opened(t, box.path('project'), { stateRoot: join(box.base, 'state') });
  const { id } = await workspace.checkpoint();
  plant(box.root, { 'project/f': 'new' });
  assert.deepEqual(actions(await workspace.changes(id)), ['updated f']);
});

test('a repository that cannot be read is named, and its files are captured', async (t) => {
  const { box, workspace } = await withCheckpoints(t, { f: 'old' }, undefined, ({ root }) => committed(root));
  plant(box.root, { '.git/index': 'corrupt' });
  const { id, notCaptured } = await workspace.checkpoint();
  assert.deepEqual(notCaptured, [{ path: '.git', reason: 'git_unsupported' }]);
  plant(box.root, { f: 'new' });
  assert.deepEqual(actions(await workspace.restore(id)), ['updated f']);
});

test('undo keeps later work, and a clash names every file and changes nothing', async (t) => {
  const text = (...lines) => `${lines.join('\n.\n')}\n`;
  const { box, workspace, save } = await withCheckpoints(t, { a: text(1, 2, 3), b: 'b\n', gone: 'g\n', other: 'o\n' });
  const from = await save();
  fs.rmSync(box.path('gone'));
  plant(box.root, { a: text('agent', 2, 3), b: 'agent\n', 'new/n': 'n\n' });
  const to = await save();
  plant(box.root, { a: text('agent', 2, 'user'), b: 'user\n', 'new/n': 'user\n', 'new/mine': 'm\n', other: 'user\n' });
  const before = exactly(box.root);
  const { details } = await refused(workspace.undo(from, to), 'conflict', /b, new\/n/);
  assert.deepEqual([details.files, exactly(box.root)], [['b', 'new/n'], before]);
  assert.equal((await workspace.checkpoints()).length, 2);

  plant(box.root, { b: 'b\n', 'new/n': 'n\n' });
  assert.deepEqual(actions(await workspace.undo(from, to)), ['updated a', 'added gone', 'deleted new/n']);
  assert.deepEqual(snapshot(box.root, { folders: false }), {
    a: text(1, 2, 'user'),
    b: 'b\n',
    gone: 'g\n',
    'new/mine': 'm\n',
    other: 'user\n',
  });
});

test('undo agrees with git merge-file', async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, {});
  const { below, pick, many, chance } = random(1);
  const line = () => (chance(0.4) ? pick(['\n', '}\n', '  x\n', 'y\r\n']) : `line ${below(40)}\n`);
  const edited = (lines) => {
    const copy = [...lines];
    for (let edits = 1 + below(2); edits > 0; edits--) copy.splice(below(copy.length + 1), below(3), ...many(2, line));
    return copy;
  };
  const cases = Array.from({ length: 300 }, () => {
    const after = many(24, line);
    const before = edited(after);
    const versions = [before, after, edited(chance(0.15) ? before : after)];
    return versions.map((lines) => lines.join('').slice(0, chance(0.05) ? -1 : undefined));
  });
  const put = (version) => plant(box.root, Object.fromEntries(cases.map((texts, at) => [at, texts[version]])));
  const ids = [];
  for (const version of [0, 1, 2]) {
    put(version);
    ids.push(await save());
  }
  const byGit = cases.map(([before, after, now]) => {
    plant(box.outside, { before, after, now });
    const merged = gitIn(box.outside)('merge-file', '-p', 'now', 'after', 'before', { mayFail: true });
    return merged.includes('<<<<<<<') ? null : merged;
  });
  const { details } = await refused(workspace.undo(ids[0], ids[1]), 'conflict');
  const paths = cases.map((_, at) => String(at)).filter((name) => !details.files.includes(name));
  assert.ok(paths.length > cases.length / 4);
  await workspace.undo(ids[0], ids[1], { paths });
  for (const [at, expected] of byGit.entries())
    assert.equal(paths.includes(String(at)) ? box.read(String(at)) : null, expected, JSON.stringify(cases[at]));
});

test('a checkpoint sees the calls before it and none after it', async (t) => {
  const { box, workspace } = await withCheckpoints(t, {});
  const [, { id }, , listed] = await Promise.all([
    workspace.write('f', 'first'),
    workspace.checkpoint(),
    workspace.write('f', 'second'),
    workspace.checkpoints(),
  ]);
  await workspace.restore(id);
  assert.deepEqual([box.read('f'), listed.length], ['first', 1]);
});

test('a first checkpoint reports progress, and an abort leaves nothing', async (t) => {
  const files = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`${at}/f`, randomBytes(1 << 20)]));
  const { workspace, store } = await withCheckpoints(t, files);
  const controller = new AbortController();
  const abortSoon = setInterval(
    () => fs.existsSync(store) && fs.readdirSync(store).some((name) => name.endsWith('.pack')) && controller.abort(),
    1,
  );
  await refused(workspace.checkpoint({ signal: controller.signal }), 'aborted').finally(() => clearInterval(abortSoon));
  assert.deepEqual([await workspace.checkpoints(), filesIn(store)], [[], ['lock']]);
  const counts = [];
  await workspace.checkpoint({ onProgress: ({ files }) => counts.push(files) });
  assert.deepEqual([counts.at(-1), counts], [60, counts.toSorted((one, other) => one - other)]);
});

test('a large file is captured without being held in memory', linuxOnly, (t) => {
  const box = sandbox(t, { large: Buffer.alloc(48 << 20, 'line\n') });
  const megabytes = inChild(
    { cwd: box.root },
    `${PEAK_GROWTH}
    const workspace = await api.openWorkspace(context.cwd, { stateRoot: context.cwd + '/../state' });
    const { megabytes, result } = await peakGrowth(() => workspace.checkpoint());
    fs.renameSync(context.cwd + '/large', context.cwd + '/../large');
    await workspace.restore(result.id);
    report(megabytes);`,
  );
  assert.ok(megabytes < 30, `${megabytes} MB`);
  assert.ok(box.read('large', null).equals(box.read('../large', null)));
});

test('bad input is refused with its cause', async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, {});
  const id = await save();
  await refused(workspace.restore({ id }), 'invalid_input', /its id/);
  await refused(workspace.undo(id), 'invalid_input', /its id/);
  await refused(workspace.restore(id, { dryrun: true }), 'invalid_input', /Unknown option dryrun/);
  await refused(workspace.restore(id, { paths: 'a' }), 'invalid_input', /paths/);
  await refused(workspace.changes('nonsense'), 'checkpoint_not_found', /nonsense/);
  for (const maxBytes of [0, Number.NaN, '1'])
    await refused(openWorkspace(box.root, { checkpoints: { maxBytes } }), 'invalid_input', /maxBytes/);
});
