import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { changeRandomly } from './support/changes.js';
import { inChild } from './support/child.js';
import { committed, gitIn, statusByGit } from './support/git.js';
import { random } from './support/random.js';
import {
  callsIn,
  FIFO,
  FOLDER,
  jsonBytes,
  link,
  linuxOnly,
  plant,
  raw,
  sandbox,
  snapshot,
  unixOnly,
} from './support/sandbox.js';

const lines = ({ entries }) => entries.map(({ area, kind, path }) => `${area} ${kind} ${path}`);

async function assertAgrees(cwd, message) {
  const status = await callsIn({ cwd, constraints: { allowedDirectories: [cwd] } }).ok('git_status', {});
  assert.deepEqual({ branch: status.branch, head: status.head, entries: lines(status) }, statusByGit(cwd), message);
  return lines(status);
}

const SETUPS = {
  'a plain repository': () => {},
  'SHA-256': () => {},
  'a split index': (git) => git('config', 'core.splitIndex', 'true'),
  'index version 4': (git) => git('config', 'feature.manyFiles', 'true'),
  'autocrlf and no file modes': (git) =>
    git('config', 'core.autocrlf', 'true') + git('config', 'core.fileMode', 'false'),
  'a linked worktree': (git, box) => git('worktree', 'add', '-q', join(box.base, 'linked')),
};

for (const [index, [name, setUp]] of Object.entries(SETUPS).entries()) {
  test(`after random work in ${name}, status and diff agree with git`, unixOnly, async (t) => {
    for (let seed = 3 * index; seed < 3 * index + 3; seed++) {
      const dice = random(seed);
      const box = sandbox(t);
      setUp(committed(box.root, ...(name === 'SHA-256' ? ['--object-format=sha256'] : [])), box);
      const root = name === 'a linked worktree' ? join(box.base, 'linked') : box.root;
      const [git, tools] = [gitIn(root), callsIn({ cwd: root })];
      for (let round = 0; round < 20; round++) {
        changeRandomly(dice, root, { merges: true });
        const message = `seed ${seed}, round ${round}`;
        await assertAgrees(root, message);
        if (fs.lstatSync(join(root, 'a'), { throwIfNoEntry: false })?.isDirectory())
          await assertAgrees(join(root, 'a'), message);

        const { files, totalFiles } = await tools.ok('git_diff', {});
        assert.equal((await tools.ok('git_diff', { limit: 1 })).totalFiles, totalFiles, message);
        if (files.some(({ kind }) => kind === 'conflicted')) continue;
        // Applied to HEAD, the patches must give what adding everything gives.
        const [patched, added] = ['patched', 'added'].map((file) => ({
          env: { ...process.env, GIT_INDEX_FILE: join(box.base, file) },
        }));
        // Git needs the index's time to notice an edit made in the same second.
        const index = git('rev-parse', '--path-format=absolute', '--git-path', 'index').trim();
        fs.cpSync(index, added.env.GIT_INDEX_FILE, { preserveTimestamps: true });
        git('add', '-A', added);
        git('read-tree', 'HEAD', patched);
        git('apply', '--cached', '--allow-empty', {
          ...patched,
          input: files.map(({ patch }) => patch ?? '').join(''),
          mayFail: files.some(({ patch }) => !patch),
        });
        const differing = git(
          'diff-tree',
          '-r',
          '-z',
          '--name-only',
          git('write-tree', patched).trim(),
          git('write-tree', added).trim(),
        )
          .split('\0')
          .filter(Boolean);
        if (files.every(({ patch }) => patch)) assert.deepEqual(differing, [], message);
        assert.deepEqual(
          files.map(({ path }) => path),
          git('diff', '--cached', '-z', '--no-renames', '--name-only', added).split('\0').filter(Boolean),
          message,
        );
      }
    }
  });
}

test('each area has its own diff, with the counts that git gives', async (t) => {
  const box = sandbox(t, {
    f: 'a\nb\nc\n',
    'x.bin': '\0',
    latin: raw('\xFC\n'),
    '.gitattributes': '*.lock -diff',
    'y.lock': '1\n',
  });
  const git = committed(box.root);
  git('tag', '-am', 'first', 'v1');
  plant(box.root, { f: 'A\nb\nc\n' });
  git('commit', '-qam', 'Second');
  plant(box.root, { f: 'A\nB\nc\n' });
  git('add', 'f');
  plant(box.root, { f: 'A\nB\nC\nD', 'x.bin': '\0\0', latin: raw('\xFD\n'), 'y.lock': '2\n', new: 'n\n' });
  const counts = async (input) =>
    (await box.ok('git_diff', input)).files.map(
      ({ path, kind, additions, deletions }) => `${path} ${kind} +${additions} -${deletions}`,
    );
  assert.deepEqual(await counts({}), [
    'f text +3 -2',
    'latin binary +0 -0',
    'new text +1 -0',
    'x.bin binary +0 -0',
    'y.lock binary +0 -0',
  ]);
  assert.deepEqual(await counts({ area: 'untracked' }), ['new text +1 -0']);
  for (const [input, flags] of [
    [{ area: 'staged' }, ['--cached']],
    [{ area: 'worktree', context: 1 }, ['-U1']],
    [{ base: 'v1' }, ['v1']],
    [{ area: 'staged', base: 'HEAD~' }, ['--cached', 'HEAD~']],
  ]) {
    const [{ patch }] = (await box.ok('git_diff', { ...input, path: 'f' })).files;
    assert.equal(patch, git('diff', '--abbrev=12', ...flags, '--', 'f').replace(/ @@ .+/, ' @@'));
  }
  assert.deepEqual(await box.ok('git_diff', { stat_only: true, limit: 1 }), {
    files: [{ path: 'f', kind: 'text', additions: 3, deletions: 2 }],
    totalFiles: 5,
    truncated: true,
  });
  for (const base of ['HEAD^{tree}', 'HEAD:f', 'absent', 'HEAD~..HEAD'])
    await box.fails('git_diff', { base }, 'invalid_base');
  await box.fails('git_diff', { path: 'neww' }, 'RESOURCE_NOT_FOUND', /"new"/);
  await sandbox(t).fails('git_status', {}, 'not_a_repository');
});

test('under a budget, a patch is whole or absent, and totals stay exact', async (t) => {
  const box = sandbox(t);
  committed(box.root);
  plant(box.root, {
    a: 'long\n'.repeat(500),
    b: 'short\n',
    ...Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`z/${index}`, ''])),
  });
  const within = box.with({ maxResponseBytes: 500 });
  const diff = await within.ok('git_diff', { limit: 2 });
  assert.deepEqual(
    [diff.files.map(({ patch, additions }) => [typeof patch, additions]), diff.totalFiles],
    [
      [
        ['undefined', 500],
        ['string', 1],
      ],
      32,
    ],
  );
  for (const answer of [diff, await within.ok('git_diff', {}), await within.ok('git_status', {})])
    assert.ok(answer.truncated && jsonBytes(answer) <= 500);
  assert.deepEqual(lines(await box.ok('git_status', { offset: 1, limit: 1 })), ['untracked added b']);
});

test('unusual states agree with git', unixOnly, async (t) => {
  const start = { f: 'f\n', 'in/a': 'a\n', 'out/b': 'b\n', 'out/deep/c': 'c\n' };
  const library = sandbox(t, start);
  committed(library.root);
  const withSubmodule = (git) => git('submodule', 'add', '-q', library.root, 'sub') + git('commit', '-qm', 'Add');
  const states = {
    'an unborn branch': (git) => git('checkout', '-q', '--orphan', 'fresh'),
    'a detached head': (git) => git('checkout', '-q', '--detach'),
    'packed refs and objects': (git) => git('gc', '-q'),
    'intent to add': (git, root) => [
      plant(root, { n: 'n', m: '' }),
      git('add', '-N', 'n', 'm'),
      fs.rmSync(join(root, 'm')),
    ],
    'removed from the index only': (git) => git('rm', '-q', '--cached', 'f'),
    'assumed unchanged': (git, root) => [
      git('update-index', '--assume-unchanged', 'f'),
      git('update-index', '--skip-worktree', 'in/a'),
      plant(root, { f: 'x', 'in/a': 'x' }),
    ],
    'a sparse checkout': (git, root) => [
      git('sparse-checkout', 'set', 'in'),
      plant(root, { 'in/a': 'x', 'out/b': 'back' }),
    ],
    'a sparse index': (git, root) => [
      git('sparse-checkout', 'set', '--sparse-index', 'in'),
      plant(root, { 'in/a': 'x' }),
      git('add', 'in'),
    ],
    'a nested repository': (_, root) => [
      plant(root, { 'nest/x': '', 'fake/.git/junk': '', 'fake/y': '', empty: FOLDER, pipe: FIFO }),
      committed(join(root, 'nest')),
    ],
    'excludes of the user': (git, root) => [
      plant(root, { '../excludes': '*.tmp', 'a.tmp': '', 'b.tmp': '', '.gitignore': '!b.tmp' }),
      git('config', 'core.excludesFile', join(root, '../excludes')),
    ],
    'line endings by attribute': (_, root) => plant(root, { 'in/.gitattributes': 'a text eol=crlf', 'in/a': 'a\r\n' }),
    'a clean submodule': withSubmodule,
    'a submodule that is not checked out': (git) => withSubmodule(git) + git('submodule', 'deinit', '-q', '-f', 'sub'),
    'a submodule with a new file': (git, root) => [withSubmodule(git), plant(root, { 'sub/n': '' })],
    'a submodule whose dirt is ignored': (git, root) => [
      withSubmodule(git),
      plant(root, { 'sub/f': '' }),
      git('config', 'submodule.sub.ignore', 'dirty'),
    ],
    'a submodule with a new commit': (git) =>
      withSubmodule(git) + git('-C', 'sub', 'commit', '-qm', 'On', '--allow-empty'),
    'a deleted submodule': (git, root) => [withSubmodule(git), fs.rmSync(join(root, 'sub'), { recursive: true })],
  };
  for (const [name, make] of Object.entries(states)) {
    const box = sandbox(t, start);
    make(committed(box.root), box.root);
    await assertAgrees(box.root, name);
    await box.ok('git_diff', {});
    if (fs.existsSync(box.path('sub/.git'))) await assertAgrees(box.path('sub'), name);
  }
});

test('an edit that keeps size and time, right after the index was written, is seen', async (t) => {
  const box = sandbox(t, { f: '0' });
  const git = committed(box.root);
  for (let round = 1; round < 10; round++) {
    git('add', 'f');
    const { mtime } = fs.statSync(box.path('f'));
    plant(box.root, { f: String(round) });
    if (round % 2) fs.utimesSync(box.path('f'), mtime, mtime);
    assert.equal(lines(await box.ok('git_status', {})).at(-1), 'worktree modified f');
    await sleep(10 * round);
  }
});

test('a name that is not UTF-8 round-trips', linuxOnly, async (t) => {
  const box = sandbox(t);
  const git = committed(box.root);
  const path = Buffer.concat([Buffer.from(`${box.root}/`), raw('n\xFF')]);
  fs.writeFileSync(path, 'text\n');
  const [{ bytesBase64 }] = (await box.ok('git_status', {})).entries;
  const [{ patch }] = (await box.ok('git_diff', { bytesBase64 })).files;
  fs.rmSync(path);
  git('apply', { input: patch });
  assert.deepEqual([bytesBase64, fs.readFileSync(path, 'utf8')], [raw('n\xFF').toString('base64'), 'text\n']);
});

test('no program runs, git need not be installed, and .git stays as it is', unixOnly, async (t) => {
  const content = 'large content';
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${createHash('sha256').update(content).digest('hex')}\nsize ${content.length}\n`;
  const box = sandbox(t, {
    '.gitattributes': '*.x filter=x\n*.t diff=t\n*.lfs filter=lfs',
    'a.x': 'a',
    'b.t': 'b\n',
    'same.lfs': pointer,
    'other.lfs': pointer,
  });
  const git = committed(box.root);
  const trap = `/usr/bin/touch ${box.base}/ran`;
  for (const key of [
    'filter.x.clean',
    'filter.x.process',
    'filter.lfs.clean',
    'diff.t.textconv',
    'diff.external',
    'core.fsmonitor',
  ])
    git('config', key, trap);
  plant(box.root, {
    'a.x': 'A',
    'b.t': 'B\n',
    'same.lfs': content,
    'other.lfs': content.toUpperCase(),
    '.git/index.lock': 'held',
  });
  const before = snapshot(box.base);
  const [status, diff] = inChild(box.context, "report([await call('git_status', {}), await call('git_diff', {})]);", {
    env: { PATH: '' },
  });
  assert.deepEqual(lines(status.data), [
    'worktree unverified a.x',
    'worktree modified b.t',
    'worktree modified other.lfs',
  ]);
  assert.deepEqual(
    diff.data.files.map(({ kind }) => kind),
    ['unverified', 'text', 'binary'],
  );
  assert.deepEqual(snapshot(box.base), before);
});

test('what is denied or out of scope never shows', unixOnly, async (t) => {
  const box = sandbox(t, {
    '.makaioignore': 'priv*',
    'app/priv.txt': 'SECRET 1',
    'app/private/gone': 'SECRET',
    'app/open': '1',
    'app/d/secret': 'mine',
    top: 'SECRET 1',
  });
  const git = committed(box.root);
  plant(box.root, { 'app/priv.txt': 'SECRET 2', top: 'SECRET 2', 'app/.env': 'SECRET' });
  git('rm', '-rq', 'app/private');
  git('add', '-A');
  fs.rmSync(box.path('app/d'), { recursive: true });
  plant(box.root, {
    'app/priv.txt': 'SECRET 3',
    'app/open': '2',
    'app/d': link('../../outside'),
    'app/priv.new': 'SECRET',
  });
  const inApp = box.with({ allowedDirectories: [box.path('app')] }, { cwd: box.path('app') });
  for (const ruled of await inApp.withEachKindOfRules()) {
    assert.deepEqual(lines(await ruled.ok('git_status', {})), [
      'worktree deleted d/secret',
      'worktree modified open',
      'untracked added d',
    ]);
    for (const area of ['all', 'staged', 'worktree', 'untracked'])
      assert.doesNotMatch(JSON.stringify(await ruled.ok('git_diff', { area })), /SECRET|priv|\.env/);
    for (const path of ['..', '../top', 'priv.txt', 'private/gone/..', 'd/secret'])
      await ruled.fails('git_diff', { path }, 'PERMISSION_DENIED');
  }
  const byFolder = inApp.with({ fileAccessRules: { isDenied: (path) => path.endsWith('/private') } });
  assert.doesNotMatch(JSON.stringify(await byFolder.ok('git_diff', {})), /gone/);

  const borrower = sandbox(t, { '.git': `gitdir: ${box.path('.git')}\n` });
  await borrower.fails('git_diff', {}, 'outside_scope');
  plant(borrower.root, {
    '.git': 'gitdir: fake',
    'fake/HEAD': 'ref: refs/heads/main',
    'fake/commondir': box.path('.git'),
  });
  await borrower.fails('git_diff', {}, 'outside_scope');
});

test('a repository that cannot be trusted gets a clear error at once', unixOnly, async (t) => {
  const swap = (name, content) => (root) => {
    const path = typeof name === 'function' ? name(root) : name;
    fs.rmSync(join(root, path), { force: true, recursive: true });
    if (content) plant(root, { [path]: content });
  };
  const objectOf = (revision) => (root) =>
    `.git/objects/${gitIn(root)('rev-parse', revision).trim().replace(/^../, '$&/')}`;
  const controlFiles = [
    'HEAD',
    'index',
    'config',
    'packed-refs',
    'refs/heads/main',
    'info/exclude',
    'info/attributes',
    'objects/pack/p.idx',
    'objects/info/alternates',
  ].map((name) => `.git/${name}`);
  const damages = [
    [swap('.git/objects/info/alternates', '/elsewhere\n'), /alternate/],
    [(root) => fs.appendFileSync(join(root, '.git/config'), '[extensions]\nrefStorage = reftable\n'), /reftable/],
    [swap('.git/index', 'DIRC junk'), /index is corrupt/],
    [(root) => fs.truncateSync(join(root, '.git/index'), 0), /index is corrupt/],
    [
      (root) => execFileSync('perl', ['-pi', '-e', 's/tracked/trucked/', '.git/index'], { cwd: root }),
      /index is corrupt/,
    ],
    [swap(objectOf('HEAD:tracked')), /missing/],
    [swap(objectOf('HEAD'), 'junk'), /corrupt/],
    [
      (root) => [
        plant(root, { included: FIFO }),
        fs.appendFileSync(join(root, '.git/config'), '[include]\npath = ../included\n'),
      ],
      /special/,
    ],
    ...[...controlFiles, '.git', objectOf('HEAD')].flatMap((name) =>
      [FIFO, link('/dev/zero')].map((content) => [swap(name, content), /link or a special file/]),
    ),
  ];
  for (const [damage, message] of damages) {
    const box = sandbox(t, { tracked: '1' });
    committed(box.root);
    plant(box.root, { tracked: '2' });
    damage(box.root);
    await box.fails('git_diff', {}, 'git_unsupported', message);
  }
});

test('a submodule that is denied as a folder is left out', async (t) => {
  const [library, box] = [sandbox(t), sandbox(t, { '.makaioignore': 'priv/' })];
  committed(library.root);
  const git = committed(box.root);
  for (const args of [
    ['submodule', 'add', '-q', library.root, 'priv'],
    ['commit', '-qm', 'Add'],
    ['rm', '-q', 'priv'],
  ]) {
    git(...args);
    const { entries } = await (await box.withRules()).ok('git_status', {});
    assert.deepEqual(
      entries.filter(({ path }) => path !== '.gitmodules'),
      [],
    );
  }
});
