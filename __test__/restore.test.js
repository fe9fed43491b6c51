// One restore brings back what was captured, and removes nothing that it cannot account for.

import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { actions, refused, withCheckpoints } from './support/checkpoints.js';
import { inChild, PEAK_GROWTH } from './support/child.js';
import { committed } from './support/git.js';
import { FOLDER, link, linuxOnly, plant, sandbox, snapshot, unixOnly } from './support/sandbox.js';

const filesOf = ({ root }) => snapshot(root, { skip: ['.git'], folders: false });
const skippedIn = ({ skipped = [] }) => skipped.map(({ path, reason }) => `${path} ${reason}`);
const shell = ({ root }, script) => execFileSync('sh', ['-ec', script], { cwd: root });

for (const [script, stays] of [
  ['mv build/notes notes', 'notes'],
  ['mv .env env.bak', 'env.bak'],
  ['mv data data.old', 'data.old/rows'],
  ['gzip -n dump.sql', 'dump.sql.gz'],
  ['mv build/notes .; gzip -n notes', 'notes.gz'],
  ['cp -p build/notes notes; rm build/notes', 'notes'],
  ['mv ../outside/secret found', 'found'],
]) {
  test(`after ${script}, the only copy stays and is listed`, unixOnly, async (t) => {
    const captured = { '.gitignore': 'build\ndata\n*.sql\n', moved: 'captured\n' };
    const { box, workspace, save } = await withCheckpoints(t, captured);
    plant(box.root, { 'build/notes': 'notes', '.env': 'KEY=1', 'data/rows': 'rows', 'dump.sql': 'dump' });
    plant(box.outside, { secret: 'copied up' });
    fs.cpSync(join(box.outside, 'secret'), join(box.outside, 'new'));
    fs.renameSync(join(box.outside, 'new'), join(box.outside, 'secret'));
    const id = await save();
    shell(box, `${script}; mv moved elsewhere; echo edited >> elsewhere; echo junk > junk`);
    const content = box.read(stays, 'hex');
    const outcome = await workspace.restore(id);
    assert.deepEqual(actions(outcome), ['deleted elsewhere', 'deleted junk', 'added moved']);
    assert.ok(skippedIn(outcome).includes(`${stays} excluded`), skippedIn(outcome).join());
    assert.deepEqual([actions(await workspace.restore(id)), box.read(stays, 'hex')], [[], content]);
  });
}

test('an uncaptured file that was moved onto a captured one steps aside', linuxOnly, async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { '.gitignore': '*.local\n', config: 'shared' });
  plant(box.root, { 'config.local': 'mine' });
  const id = await save();
  shell(box, 'mv config.local config');
  const outcome = await workspace.restore(id);
  assert.deepEqual([box.read('config'), box.read('config.kept-1')], ['shared', 'mine']);
  assert.deepEqual(skippedIn(outcome), ['config.kept-1 excluded', 'config.local excluded']);
});

test('a folder that was moved into view keeps its empty folders', linuxOnly, async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { '.gitignore': 'data\n' });
  plant(box.root, { 'data/rows': 'rows', 'data/spaces/empty': FOLDER });
  const id = await save();
  shell(box, 'mv data data.old; mkdir data.old/new');
  await workspace.restore(id);
  await workspace.restore(id);
  assert.deepEqual(fs.readdirSync(join(box.root, 'data.old'), { recursive: true }).sort(), [
    'rows',
    'spaces',
    'spaces/empty',
  ]);
});

test("an ignored folder with a captured file's name goes only if it is empty", unixOnly, async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { empty: 'one', full: 'two' });
  const id = await save();
  shell(box, "rm empty full; mkdir empty full; echo new > full/x; printf 'empty\\nfull\\n' > .gitignore");
  const outcome = await workspace.restore(id);
  assert.deepEqual(actions(outcome), ['deleted .gitignore', 'added empty']);
  assert.deepEqual(skippedIn(outcome), ['full excluded', 'full/x excluded']);
  assert.deepEqual([actions(await workspace.restore(id)), box.read('full/x')], [[], 'new\n']);
});

test("a new repository's own folder stays, and is listed", unixOnly, async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { f: '' });
  const id = await save();
  shell(box, 'git init -q vendor; echo new > vendor/f');
  const outcome = await workspace.restore(id);
  assert.deepEqual([actions(outcome), skippedIn(outcome)], [['deleted vendor/f'], ['vendor/.git excluded']]);
});

test('a large new file that one restore left goes with the next that wants no redo', async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { f: '' }, { maxFileSize: 10 });
  const id = await save();
  plant(box.root, { junk: 'x'.repeat(11) });
  assert.deepEqual(skippedIn(await workspace.restore(id)), ['junk file_too_large']);
  assert.deepEqual(actions(await workspace.restore(id, { redo: false })), ['deleted junk']);
});

test('what a turn unpacks goes, though its times are old', unixOnly, async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { '.gitignore': 'build\n', 'build/out': '' });
  const id = await save();
  shell(box, 'mkdir vendor; echo new > vendor/f; touch -t 200001010000 vendor/f');
  assert.deepEqual(actions(await workspace.restore(id)), ['deleted vendor/f']);
});

for (const hiding of [
  'echo src >> .gitignore; git rm -rq --cached src',
  "echo '*' > src/.gitignore; git rm -rq --cached src",
  "echo '*' > .gitignore; rm .git/index",
  'echo src > .git/info/exclude; git rm -rq --cached src',
  'git rm -q --cached src/tracked.log',
]) {
  test(`a file that was damaged and then hidden by ${hiding} comes back`, unixOnly, async (t) => {
    const files = { 'src/deep/f': 'good\n', 'src/tracked.log': 'good\n' };
    const prepare = ({ root }) => committed(root) && plant(root, { '.gitignore': '*.log\n', '.git/info': FOLDER });
    const { box, workspace, save } = await withCheckpoints(t, files, undefined, prepare);
    const [id, before] = [await save(), filesOf(box)];
    shell(box, `echo bad | tee src/deep/f src/tracked.log; ${hiding}`);
    const [later, after] = [await save(), filesOf(box)];
    assert.match((await workspace.changes(id)).patch, /tracked\.log\n@@ -1 \+1 @@\n-good\n\+bad/);
    const { redo, skipped } = await workspace.restore(id);
    assert.deepEqual([filesOf(box), skipped], [before, undefined]);
    await workspace.restore(redo);
    assert.deepEqual(filesOf(box), after);
    // Those files are newer than the later checkpoint now, and an undo cannot know what the turn left in them.
    assert.ok((await workspace.undo(id, later)).skipped.length > 0);
  });
}

test('an undo takes back a turn that hid what it damaged', async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, { 'src/f': 'good', 'src/gone': 'here' });
  const [from, before] = [await save(), filesOf(box)];
  fs.rmSync(box.path('src/gone'));
  plant(box.root, { 'src/f': 'bad', '.gitignore': '*\n' });
  await workspace.undo(from, await save());
  assert.deepEqual(filesOf(box), before);
});

for (const [earlier, later] of [
  ['data\n', ''],
  ['', 'data\n'],
]) {
  test(`a second restore changes nothing after a turn ${later ? 'starts' : 'stops'} ignoring data`, async (t) => {
    const { box, workspace, open, save } = await withCheckpoints(t, { '.gitignore': earlier });
    if (earlier) plant(box.root, { 'data/rows': 'rows' });
    const id = await save();
    plant(box.root, { '.gitignore': later, 'data/rows': 'rows' });
    const first = await workspace.restore(id);
    await workspace.forget(first.redo);
    assert.deepEqual([actions(first), skippedIn(first)], [['updated .gitignore'], later ? ['data excluded'] : []]);
    assert.deepEqual([actions(await (await open()).restore(id)), box.read('data/rows')], [[], 'rows']);
  });
}

test('a file that is appended to all the time is listed, and the rest is restored', unixOnly, async (t) => {
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`src/${at}`, 'good']));
  const { box, workspace, save } = await withCheckpoints(t, { ...files, 'app.log': '' });
  const id = await save();
  plant(box.root, Object.fromEntries(Object.keys(files).map((name) => [name, 'bad'])));
  const source =
    "for (let line = 1; ; line++) { fs.appendFileSync('app.log', line + '\\n'); if (line === 1) console.log(); }";
  const writer = spawn(process.execPath, ['-e', source], { cwd: box.root });
  t.after(() => writer.kill('SIGKILL'));
  await once(writer.stdout, 'data');
  const outcome = await workspace.restore(id).finally(() => writer.kill('SIGKILL'));
  assert.deepEqual([skippedIn(outcome), outcome.files.length], [['app.log content_changed'], 300]);
  assert.deepEqual([box.read('src/299'), box.read('app.log').slice(0, 4)], ['good', '1\n2\n']);
});

test('junk beyond the bound is refused with the way out, which works', async (t) => {
  const limits = { maxBytes: 100_000, maxFileSize: 500_000 };
  const { box, workspace, save } = await withCheckpoints(t, { f: 'old', grown: 'small' }, limits);
  const id = await save();
  plant(box.root, { f: 'new', junk: randomBytes(200_000), huge: randomBytes(600_000), grown: randomBytes(600_000) });
  await refused(workspace.restore(id, { paths: ['junk'] }), 'checkpoint_too_large', /redo: false/);
  const one = await workspace.restore(id, { paths: ['junk'], redo: false });
  assert.deepEqual([actions(one), one.redo], [['deleted junk'], null]);
  await workspace.restore(id, { redo: false });
  assert.deepEqual(filesOf(box), { f: 'old', grown: 'small' });
});

test('a turn that fills the disk can be taken back', linuxOnly, (t) => {
  const box = sandbox(t);
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=4m', 'tmpfs', box.root]).status !== 0)
    return t.skip('mounting needs privileges');
  try {
    plant(box.root, { 'project/f': 'old', 'project/gone': 'here', 'project/log': '' });
    const [refusal, files] = inChild(
      box.context,
      `process.chdir(context.cwd + '/project');
      const [workspace, { randomBytes }] = [await api.openWorkspace('.'), await import('node:crypto')];
      const { id } = await workspace.checkpoint();
      fs.rmSync('gone');
      fs.writeFileSync('f', 'new');
      try { for (;;) for (const name of ['junk', 'log']) fs.appendFileSync(name, randomBytes(4096)); } catch {}
      const { reason, message } = await workspace.restore(id).catch((error) => error);
      report([reason + ' ' + message, (await workspace.restore(id, { redo: false })).files.map(({ path }) => path)]);`,
      { env: { MAKAIO_FS_STATE_DIR: box.path('state') } },
    );
    assert.match(refusal, /^disk_full .*redo: false/);
    assert.deepEqual(
      [files, snapshot(box.path('project'))],
      [['f', 'gone', 'junk', 'log'], { f: 'old', gone: 'here', log: '' }],
    );
  } finally {
    spawnSync('umount', [box.root]);
  }
});

test('a restore holds neither its content in memory nor a copy in the journal', linuxOnly, (t) => {
  const content = (at) => Buffer.alloc(2 << 20, `line of ${at}\n`);
  const box = sandbox(t, Object.fromEntries(Array.from({ length: 150 }, (_, at) => [`d/${at}`, content(at)])));
  // No file may grow past 20 MB, which the journal would with a fifteenth of the content.
  const megabytes = inChild(
    { cwd: box.root },
    `${PEAK_GROWTH}
    const workspace = await api.openWorkspace(context.cwd, { stateRoot: context.cwd + '/../state' });
    const { id } = await workspace.checkpoint();
    fs.rmSync(context.cwd + '/d', { recursive: true });
    report((await peakGrowth(() => workspace.restore(id, { dryRun: true }).then(() => workspace.restore(id)))).megabytes);`,
    { shell: 'ulimit -f 40000' },
  );
  assert.ok(megabytes < 60, `${megabytes} MB`);
  for (let at = 0; at < 150; at++) assert.ok(box.read(`d/${at}`, null).equals(content(at)));
});

const asRoot = { skip: process.getuid?.() !== 0 && 'only root can give files away' };

test("what root restores keeps its owner, or takes its folder's", asRoot, async (t) => {
  const { box, workspace, save } = await withCheckpoints(t, {
    run: 'old',
    'd/gone': '',
    'd/e/f': '',
    'd/l': link('gone'),
  });
  shell(box, 'chown -hR 1001:1002 d; chown 1003:1004 run; chmod 4755 run');
  const id = await save();
  shell(box, 'echo new > run; rm -r d/*');
  await workspace.restore(id);
  const owners = ['run', 'd/gone', 'd/e', 'd/e/f', 'd/l'].map((name) => fs.lstatSync(box.path(name)));
  assert.deepEqual(
    owners.map(({ uid, gid }) => `${uid}:${gid}`),
    ['1003:1004', ...Array(4).fill('1001:1002')],
  );
  assert.equal(owners[0].mode & 0o7777, 0o4755);
});

for (const [kind, spoil] of Object.entries({
  reftable: { '.git/HEAD': 'ref: refs/heads/.invalid\n', '.git/reftable/tables.list': '' },
  'a damaged index': { '.git/index': `DIRC\0\0\0\x02\x7f\x7f\x7f\x7f${'\0'.repeat(80)}` },
  'a short index': { '.git/index': 'DIRC' },
  'a damaged HEAD': { '.git/HEAD': 'junk' },
})) {
  test(`the user's own excludes hold in a repository with ${kind}`, async (t) => {
    const prepare = ({ root, base }) => {
      const git = committed(root);
      plant(base, { excludes: '.idea\n' });
      git('config', 'core.excludesFile', join(base, 'excludes'));
      if (kind !== 'reftable') return;
      git('config', 'core.repositoryFormatVersion', '1');
      fs.appendFileSync(join(root, '.git/config'), '[extensions]\n\trefStorage = reftable\n');
      plant(root, spoil);
    };
    const { box, workspace } = await withCheckpoints(t, { f: 'old' }, undefined, prepare);
    const { id, notCaptured } = await workspace.checkpoint();
    plant(box.root, { ...spoil, f: 'new', '.idea/x': 'mine' });
    assert.deepEqual([notCaptured, actions(await workspace.restore(id))], [[], ['updated f']]);
  });
}
