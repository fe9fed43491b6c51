import assert from 'node:assert/strict';
import { execFileSync, execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openWorktrees } from '@makaio/tools-filesystem';
import { DROP_ROOT, inChild } from './support/child.js';
import { committed, gitIn, statusByGit } from './support/git.js';
import { FIFO, jsonBytes, link, linuxOnly, plant, sandbox, temporaryFolder, unixOnly } from './support/sandbox.js';

const lines = ({ entries }) => entries.map(({ area, kind, path }) => `${area} ${kind} ${path}`);

async function agreesWithGit(box) {
  assert.deepEqual(lines(await box.ok('git_status', {})), statusByGit(box.root).entries);
}

test("another user's repository keeps its config", { skip: linuxOnly.skip || process.getuid() !== 0 }, async (t) => {
  const box = sandbox(t, { crlf: 'a\r\n', large: 'line\n'.repeat(4e6), '../excludes': '*.log' });
  const git = gitIn(box.root);
  git('init', '-q');
  git('config', 'core.autocrlf', 'true');
  git('config', 'core.excludesFile', join(box.base, 'excludes'));
  committed(box.root);
  plant(box.root, { 'x.log': '', crlf: 'a\r\n', large: `${'line\n'.repeat(4e6)}more\n` });
  const expected = statusByGit(box.root).entries;
  assert.deepEqual(expected, ['worktree modified large']);
  const both = "report([(await call('git_status', {})).data, (await call('git_diff', {})).data]);";
  fs.chmodSync(box.base, 0o755);
  const asNobody = inChild(box.context, DROP_ROOT + both);
  execFileSync('chown', ['-R', '65534', box.root]);
  for (const [status, diff] of [asNobody, inChild(box.context, both)])
    assert.deepEqual([lines(status), diff.files.map(({ additions }) => additions)], [expected, [1]]);
});

test('an ignore or attributes file that is a link is not followed', unixOnly, async (t) => {
  const files = {
    list: '*.log\n* -diff\n',
    '.gitignore': link('list'),
    'd/.gitattributes': link('../list'),
    'd/f': '1\n',
  };
  const box = sandbox(t, files);
  committed(box.root);
  plant(box.root, { 'x.log': '', 'd/f': '2\n' });
  await agreesWithGit(box);
  plant(box.root, { '.gitattributes': FIFO });
  assert.equal((await box.ok('git_diff', { path: 'd' })).files[0].kind, 'text');
});

test('a worktree gets LFS content from the local store, or else the pointer', async (t) => {
  const oid = (text) => createHash('sha256').update(text).digest('hex');
  const pointer = (text) =>
    `version https://git-lfs.github.com/spec/v1\noid sha256:${oid(text)}\nsize ${text.length}\n`;
  const box = sandbox(t, {
    '.gitattributes': '*.bin filter=lfs -text\n',
    'here.bin': pointer('HERE'),
    'far.bin': pointer('FAR'),
  });
  committed(box.root)('config', 'filter.lfs.process', 'git-lfs filter-process');
  plant(box.root, { [`.git/lfs/objects/${oid('HERE').replace(/(..)(..)/, '$1/$2/$1$2')}`]: 'HERE' });
  const worktrees = await openWorktrees(temporaryFolder(t));
  t.after(() => worktrees.close());
  const binding = await worktrees.create(box.root);
  const read = (name) => fs.readFileSync(join(binding.directory, name), 'utf8');
  assert.deepEqual([read('here.bin'), read('far.bin')], ['HERE', pointer('FAR')]);
  assert.equal((await worktrees.capture(binding)).patch.length, 0);
  await worktrees.remove(binding);
});

test('the patch of one file that passes the budget is paged by hunk', async (t) => {
  const text = (mark) =>
    Array.from({ length: 900 }, (_, at) => `${at}${at % 20 === 0 || (at > 500 && at < 800) ? mark : ''}\n`).join('');
  const box = sandbox(t, { f: text('') });
  const git = committed(box.root);
  plant(box.root, { f: text(' "changed"') });
  const small = box.with({ maxResponseBytes: 900 });
  const pages = [];
  for (let hunk_offset = 0; hunk_offset !== undefined; hunk_offset = pages.at(-1).nextHunk)
    pages.push(await small.ok('git_diff', { path: 'f', hunk_offset }));
  assert.ok(
    pages.length > 5 && pages.every((page) => jsonBytes(page) <= 900 && page.truncated === (page !== pages.at(-1))),
  );
  const whole = pages
    .map(({ files: [{ patch }] }, index) => (index === 0 ? patch : patch.slice(patch.indexOf('\n@@') + 1)))
    .join('');
  git('apply', '--reverse', '--unidiff-zero', { input: whole });
  assert.equal(box.read('f'), text(''));
});

test('what cannot be read is listed as skipped, and is no deletion', linuxOnly, (t) => {
  const box = sandbox(t, { 'tracked/f': '', open: '' });
  committed(box.root);
  plant(box.root, { 'untracked/f': '', open: 'x' });
  fs.chmodSync(box.base, 0o755);
  for (const name of ['tracked', 'untracked']) fs.chmodSync(box.path(name), 0);
  const answers = inChild(
    box.context,
    `${DROP_ROOT}
    const ruled = { constraints: { fileAccessRules: await api.createMakaioIgnoreProvider()(context.cwd) } };
    report(await Promise.all([{}, ruled].flatMap((more) => ['git_status', 'git_diff'].map((name) => call(name, {}, more)))));`,
  );
  for (const name of ['tracked', 'untracked']) fs.chmodSync(box.path(name), 0o755);
  for (const { data, error } of answers) {
    assert.deepEqual(
      (data ?? error).skipped,
      ['tracked', 'untracked'].map((path) => ({ path, reason: 'os_denied' })),
    );
    assert.deepEqual(
      (data.entries ?? data.files).map(({ path }) => path),
      ['open'],
    );
  }
});

test('a kind of repository that is not supported names a command that cures it', unixOnly, async (t) => {
  const source = sandbox(t, { f: '1\n' });
  const git = committed(source.root);
  plant(source.root, { f: '2\n' });
  git('commit', '-qam', 'Second');
  git('config', 'uploadpack.allowFilter', 'true');
  const clones = [
    ['--filter=blob:none', `file://${source.root}`],
    ['--shared', source.root],
    ['--separate-git-dir=../apart', source.root],
  ];
  if (gitIn(source.root)('refs', '-h', { mayFail: true }).includes('migrate'))
    clones.push(['--ref-format=reftable', '-c', 'core.logAllRefUpdates=false', source.root]);
  for (const flags of clones) {
    const box = sandbox(t);
    gitIn(box.root)('clone', '-q', ...flags, '.');
    const { error } = await box.call('git_diff', { base: 'HEAD~' });
    execSync(/cures it: (.*)$/.exec(error.message)[1], { cwd: box.root, stdio: 'pipe' });
    assert.equal((await box.ok('git_diff', { base: 'HEAD~' })).files[0].additions, 1, flags[0]);
  }
});

test('settings about names, and a file that became a repository, are taken as by git', linuxOnly, async (t) => {
  const box = sandbox(t, { 'dir/name': '', 'caf\u00E9': '', empty: '', full: '' });
  const git = committed(box.root);
  for (const key of ['core.ignoreCase', 'core.precomposeUnicode']) git('config', key, 'true');
  for (const name of ['empty', 'full']) fs.rmSync(box.path(name));
  plant(box.root, { 'DIR/NAME': '', 'DIR/new': '', 'cafe\u0301': '', 'empty/x': '', 'full/x': '' });
  gitIn(box.path('empty'))('init', '-q');
  committed(box.path('full'));
  await agreesWithGit(box);
  const withoutIds = (patch) => patch.replace(/^index .*\n/gm, '');
  assert.equal(
    withoutIds((await box.ok('git_diff', { path: '.', area: 'worktree' })).files.at(-1).patch),
    withoutIds(git('diff', 'full')),
  );
});

test('@{u} names a local or a remote upstream', async (t) => {
  const [source, clone] = [sandbox(t, { f: '1\n' }), sandbox(t)];
  const git = committed(source.root);
  gitIn(clone.root)('clone', '-q', source.root, '.');
  git('checkout', '-qb', 'topic', '--track');
  for (const box of [source, clone]) {
    plant(box.root, { f: '2\n' });
    gitIn(box.root)('commit', '-qam', 'Second');
    for (const base of ['@{u}', 'HEAD@{upstream}', '@{U}~0'])
      assert.equal((await box.ok('git_diff', { base })).totalFiles, 1);
  }
});
