import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { openWorkspace, openWorktrees } from '@makaio/tools-filesystem';
import { changeRandomly } from './support/changes.js';
import { inChildren, needsStrace, program } from './support/child.js';
import { committed, gitIn } from './support/git.js';
import { random } from './support/random.js';
import { callsIn, link, linuxOnly, opened, plant, raw, sandbox, snapshot, unixOnly } from './support/sandbox.js';

async function setUp(t, files = { f: 'f\n', 'd/g': 'g\n', '.gitignore': 'build/\n' }) {
  const box = sandbox(t, files);
  const stateRoot = join(box.base, 'state');
  return { box, git: committed(box.root), stateRoot, worktrees: await openWorktrees(stateRoot) };
}

const files = (root) => snapshot(root, { skip: ['.git'], modes: true, folders: false });
const traces = ({ git, stateRoot, box }) => [
  fs.readdirSync(join(stateRoot, 'worktrees')),
  git('for-each-ref', '--format=%(refname)'),
  Object.keys(snapshot(box.path('.git'), { folders: false })).filter((path) => /makaio|worktrees|lock/.test(path)),
];
const NO_TRACES = [[], 'refs/heads/main\n', []];

test('a worktree is a real one, and leaves the source alone', async (t) => {
  const setup = await setUp(t);
  const { box, git, stateRoot, worktrees } = setup;
  const [first, firstFiles] = [git('rev-parse', 'HEAD').trim(), files(box.root)];
  plant(box.root, { f: 'amended\n' });
  git('commit', '-qam', 'Amended', '--amend');
  plant(box.root, { f: 'uncommitted\n' });
  const source = () => [files(box.root), box.read('.git/index', 'hex'), box.read('.git/HEAD')];
  const before = source();

  const binding = await worktrees.create(box.path('d'), { base: first });
  const child = gitIn(binding.directory);
  assert.deepEqual([files(binding.directory), source(), binding.baseCommit], [firstFiles, before, first]);
  assert.deepEqual(
    [child('status', '-sb'), git('worktree', 'list').trim().split('\n').length],
    [`## ${binding.branch}\n`, 2],
  );
  child('reset', '-q', '--hard', 'main');
  git('reflog', 'expire', '--expire=now', '--all');
  git('gc', '-q', '--prune=now');
  assert.deepEqual((await worktrees.capture(binding)).files, [{ path: 'f', kind: 'modified' }]);
  child('reset', '-q', '--hard', first);

  assert.deepEqual(await (await openWorktrees(stateRoot)).list(), [binding]);
  await assert.rejects(openWorkspace(binding.directory, { stateRoot }), { reason: 'private_path' });
  const workspace = await openWorkspace(binding.directory, { stateRoot, binding });
  await workspace.prepareIdentity();
  assert.deepEqual((await callsIn(workspace.context).ok('git_status', {})).entries, []);
  await callsIn(workspace.context).fails('read_file', { path: `../${binding.id}.json` }, 'outside_scope');
  await workspace.close();
  for (let round = 0; round < 2; round++) await worktrees.remove(binding);
  assert.deepEqual(traces(setup), NO_TRACES);
  git('fsck', '--strict');
});

test('after random work, a capture round-trips through git and through a workspace', unixOnly, async (t) => {
  for (let seed = 0; seed < 16; seed++) {
    const dice = random(seed);
    const { box, git, worktrees } = await setUp(t, {});
    const style = { ignores: false, endings: seed % 4 ? undefined : ['\r\n'] };
    git('config', 'core.autocrlf', String(seed % 4 === 0));
    for (let round = 0; round < 6; round++) changeRandomly(dice, box.root, style);
    committed(box.root);
    const [child, byGit, byUs] = await Promise.all([1, 2, 3].map(() => worktrees.create(box.root)));
    for (let round = 0; round < 6; round++) changeRandomly(dice, child.directory, style);

    const { patch, digest } = await worktrees.capture(child);
    gitIn(byGit.directory)('apply', '--allow-empty', { input: patch });
    await (await opened(t, byUs.directory)).applyPatch(patch);
    // Under autocrlf, git itself rewrites the line endings of a file that was new with LF, or had none.
    const comparable = (root) => JSON.stringify(files(root), null, 1).replaceAll(seed % 4 ? '\0' : '\\r', '');
    for (const { directory } of [byGit, byUs])
      assert.equal(comparable(directory), comparable(child.directory), `seed ${seed}`);
    gitIn(child.directory)('reset', '-q');
    await worktrees.remove(child, { capturedDigest: digest });
  }
});

test('removal refuses to lose work', async (t) => {
  const library = sandbox(t, { l: '' });
  committed(library.root);
  const { box, git, worktrees } = await setUp(t);
  git('submodule', 'add', '-q', library.root, 'sub');
  git('commit', '-qm', 'Submodule');
  for (const [work, reason, isCapturable] of [
    [(root) => plant(root, { new: '' }), 'uncommitted_work', true],
    [
      (root, child) => [child('update-index', '--assume-unchanged', 'f'), plant(root, { f: 'F\n' })],
      'uncommitted_work',
      true,
    ],
    [
      (root, child) => [child('update-index', '--skip-worktree', 'f'), plant(root, { f: 'F\n' })],
      'uncommitted_work',
      true,
    ],
    [(root, child) => [plant(root, { f: 'staged' }), child('add', 'f'), plant(root, { f: 'f\n' })], 'uncommitted_work'],
    [(root) => [plant(root, { 'build/nest/x': '' }), committed(join(root, 'build/nest'))], 'nested_repository'],
    [(_, child) => child('submodule', 'update', '-q', '--init'), 'nested_repository'],
    [
      (_, child) => [child('submodule', 'update', '-q', '--init'), child('submodule', 'deinit', '-q', 'sub')],
      'nested_repository',
    ],
    [
      (root, child) => [
        plant(root, { f: 'stashed' }),
        child('-c', 'sequence.editor=echo break >', 'rebase', '-qi', '--autostash', 'HEAD'),
      ],
      'uncommitted_work',
    ],
    [(root, child) => child('worktree', 'lock', root), 'worktree_locked'],
  ]) {
    const binding = await worktrees.create(box.root);
    work(binding.directory, gitIn(binding.directory));
    const before = files(binding.directory);
    for (const capturedDigest of [undefined, '0'.repeat(64)])
      await assert.rejects(worktrees.remove(binding, { capturedDigest }), { reason });
    const { digest: capturedDigest, files: changed } = await worktrees.capture(binding);
    assert.equal(changed.length, isCapturable ? 1 : 0);
    if (!isCapturable) await assert.rejects(worktrees.remove(binding, { capturedDigest }), { reason });
    assert.deepEqual(files(binding.directory), before);
    await worktrees.remove(binding, isCapturable ? { capturedDigest } : { force: true });
  }
  const binding = await worktrees.create(box.root);
  plant(binding.directory, { 'nest/x': '' });
  committed(join(binding.directory, 'nest'));
  await assert.rejects(worktrees.capture(binding), { reason: 'nested_repository', message: /^nest / });
});

test('removal keeps commits, deletes ignored files, and follows no link', unixOnly, async (t) => {
  const { box, git, worktrees } = await setUp(t);
  for (const [isDetached, isLeft] of [[false], [true], [true, true]]) {
    const binding = await worktrees.create(box.root);
    const child = gitIn(binding.directory);
    if (isDetached) child('checkout', '-q', '--detach');
    child('commit', '-qm', `Detached: ${isDetached} ${isLeft}`, '--allow-empty');
    const commit = child('rev-parse', 'HEAD').trim();
    if (isLeft) child('checkout', '-q', '-');
    plant(binding.directory, { 'build/out': link(box.outside) });
    await worktrees.remove(binding);
    assert.match(git('branch', '--contains', commit), /makaio-/);
  }
  assert.deepEqual(snapshot(box.outside), { secret: 'SECRET' });
});

test('a forged or altered binding is refused, and so is a folder that is not ours', async (t) => {
  const { box, stateRoot, worktrees } = await setUp(t);
  const [binding, other] = [await worktrees.create(box.root), await worktrees.create(box.root)];
  const refuses = async (forged, directory = binding.directory) => {
    for (const call of [
      () => worktrees.reopen(forged),
      () => worktrees.capture(forged),
      () => worktrees.remove(forged, { force: true }),
      () => openWorkspace(directory, { stateRoot, binding: forged }),
    ]) {
      await assert.rejects(call, { code: 'PERMISSION_DENIED' });
    }
  };
  for (const key of Object.keys(binding))
    await refuses({ ...binding, [key]: other[key] === binding[key] ? box.outside : other[key] });
  for (const forged of [{}, { ...binding, extra: 1 }, { ...binding, id: '../../outside', directory: box.outside }])
    await refuses(forged);
  await assert.rejects(openWorkspace(other.directory, { stateRoot, binding }), { reason: 'invalid_binding' });

  fs.rmSync(box.path(`.git/worktrees/${other.branch}/makaio-owner.json`));
  await refuses(other, other.directory);
  fs.renameSync(binding.directory, join(box.base, 'moved'));
  fs.cpSync(join(box.base, 'moved'), binding.directory, { recursive: true });
  await refuses(binding);
  fs.rmSync(`${binding.directory}.json`);
  await refuses(binding);
  await worktrees.list();
  assert.ok([binding, other].every(({ directory }) => fs.existsSync(join(directory, 'f'))));
});

test('a creation that cannot finish leaves nothing', async (t) => {
  const setup = await setUp(t, { '.gitattributes': '*.x filter=x', 'a.x': 'a', ...random(1).tree(400) });
  const { box, git, worktrees } = setup;
  await assert.rejects(worktrees.create(box.root, { base: 'HEAD^{tree}' }), { reason: 'invalid_base' });
  await assert.rejects(worktrees.create(box.outside), { reason: 'not_a_repository' });
  git('init', '-q', '--bare', 'bare');
  await assert.rejects(worktrees.create(box.path('bare')), { reason: 'git_unsupported' });
  for (let delay = 0; delay < 12; delay++) {
    await worktrees.create(box.root, { signal: AbortSignal.timeout(delay) }).then(
      (binding) => worktrees.remove(binding),
      (error) => assert.equal(error.code, 'ABORTED'),
    );
  }
  git('config', 'filter.x.smudge', `touch ${box.base}/ran`);
  await assert.rejects(worktrees.create(box.root), {
    reason: 'git_unsupported',
    message: /a\.x needs an external filter/,
  });
  git('config', '--unset', 'filter.x.smudge');
  fs.rmSync(box.path(`.git/objects/${git('rev-parse', 'HEAD:a.x').trim().replace(/^../, '$&/')}`));
  await assert.rejects(worktrees.create(box.root), { reason: 'git_unsupported' });
  assert.deepEqual([traces(setup), fs.existsSync(join(box.base, 'ran'))], [NO_TRACES, false]);
});

test('eight processes create worktrees at once', async (t) => {
  const { box, git, stateRoot, worktrees } = await setUp(t);
  const bindings = await inChildren(
    8,
    box.context,
    `const worktrees = await api.openWorktrees(${JSON.stringify(stateRoot)}); await allReady(); report(await worktrees.create(context.cwd));`,
  );
  assert.deepEqual(
    await worktrees.list(),
    bindings.sort((one, other) => (one.id < other.id ? -1 : 1)),
  );
  for (const { directory } of bindings) assert.equal(gitIn(directory)('status', '-s'), '');
  git('fsck', '--strict');
});

test('a process that is killed at any step leaves a state that the next call settles', needsStrace, async (t) => {
  const setup = await setUp(t, { f: 'f\n' });
  const { box, git, stateRoot, worktrees } = setup;
  /** Whether the process was killed on entering the nth such system call of a thread. */
  const isKilled = (systemCall, nth, body) => {
    const input = program(
      box.context,
      `const worktrees = await api.openWorktrees(${JSON.stringify(stateRoot)}); ${body}`,
    );
    const injection = ['-e', `trace=/^${systemCall}`, '-e', `inject=/^${systemCall}:signal=KILL:when=${nth}`];
    const { status, signal, stderr } = spawnSync(
      'strace',
      ['-f', '-o', '/dev/null', ...injection, process.execPath, '--input-type=module'],
      { input, encoding: 'utf8' },
    );
    assert.ok(status === 0 || signal === 'SIGKILL', stderr);
    return status !== 0;
  };
  let kills = 0;
  for (const systemCall of ['mkdir', 'rename', 'flock']) {
    for (
      let nth = 1;
      isKilled(systemCall, nth, 'await worktrees.remove(await worktrees.create(context.cwd));');
      nth++, kills++
    ) {
      for (const binding of await worktrees.list()) await worktrees.remove(await worktrees.reopen(binding));
      assert.deepEqual(traces(setup), NO_TRACES, `${systemCall} ${nth}`);
    }
  }
  for (const systemCall of ['rename', 'unlink']) {
    for (let [nth, wasKilled] = [1, true]; wasKilled; nth++, kills++) {
      const binding = await worktrees.create(box.root);
      const child = gitIn(binding.directory);
      child('checkout', '-q', '--detach');
      child('commit', '-qm', `${systemCall} ${nth}`, '--allow-empty');
      const commit = child('rev-parse', 'HEAD').trim();
      wasKilled = isKilled(systemCall, nth, `await worktrees.remove(${JSON.stringify(binding)});`);
      await worktrees.remove(binding);
      git('branch', '-D', git('branch', '--contains', commit).trim());
      assert.deepEqual(traces(setup), NO_TRACES, `${systemCall} ${nth}`);
    }
  }
  assert.ok(kills > 25, `${kills} kills`);
  git('fsck', '--strict');
});

test('a capture is exact when attributes convert the files', async (t) => {
  const attributes = '* text=auto eol=crlf\n*.u text working-tree-encoding=UTF-16LE\n';
  const { box, worktrees } = await setUp(t, { '.gitattributes': attributes, latin: raw('\xE4\r\n'), text: 'a\r\n' });
  const [child, byGit, byUs] = await Promise.all([1, 2, 3].map(() => worktrees.create(box.root)));
  plant(child.directory, { latin: raw('\xE4\r\nmore\r\n'), text: '\0', new: 'n\r\n' });
  await (await opened(t, byUs.directory)).applyPatch((await worktrees.capture(child)).patch);
  assert.deepEqual(files(byUs.directory), files(child.directory));
  plant(child.directory, { 'wide.u': Buffer.from('w\r\n', 'utf16le') });
  gitIn(byGit.directory)('apply', { input: (await worktrees.capture(child)).patch });
  assert.deepEqual(files(byGit.directory), files(child.directory));
});

test('a write that races with an unforced removal is refused, or stops it', unixOnly, async (t) => {
  const many = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`d/${index}`, `${index}\n`]));
  const { worktrees, box } = await setUp(t, { f: 'f\n', ...many });
  for (let round = 0; round < 30; round++) {
    const binding = await worktrees.create(box.root);
    const path = join(binding.directory, round % 4 < 2 ? 'f' : 'new');
    const removal = worktrees.remove(binding).then(
      () => 'removed',
      (error) => error.reason,
    );
    for (const end = performance.now() + round / 3; performance.now() < end; );
    const write =
      round % 2
        ? (async () => fs.writeFileSync(path, 'work', { flag: round % 4 < 2 ? 'r+' : 'w' }))()
        : callsIn({ cwd: box.root }).ok('write_file', { path, content: 'work' });
    const isWritten = await write.then(
      () => true,
      () => false,
    );
    assert.equal(await removal, isWritten ? 'uncommitted_work' : 'removed');
    if (isWritten) assert.equal(fs.readFileSync(path, 'utf8'), 'work');
  }
});

test('a checkout that a killed removal had only set aside comes back', async (t) => {
  const { worktrees, box, stateRoot } = await setUp(t);
  const binding = await worktrees.create(box.root);
  plant(binding.directory, { f: 'work' });
  fs.renameSync(binding.directory, `${binding.directory}.checking`);
  assert.deepEqual((await (await openWorktrees(stateRoot)).capture(binding)).files, [{ path: 'f', kind: 'modified' }]);
});

test('a saved index goes with its worktree, and any other after 30 days unused', linuxOnly, async (t) => {
  const { box, stateRoot, worktrees } = await setUp(t);
  const folder = join(stateRoot, 'indexes');
  const saved = () => fs.readdirSync(folder).sort();
  async function index(directory, binding) {
    // Only a file that is at rest gets a filter.
    await sleep(50);
    const workspace = await openWorkspace(directory, { stateRoot, binding });
    await workspace.index();
    await workspace.close();
  }
  await index(box.root);
  const [own] = saved();
  const binding = await worktrees.create(box.root);
  await index(binding.directory, binding);
  plant(folder, { [`${saved().find((name) => name !== own)}.tmp`]: '' });
  assert.equal(saved().length, 3);
  await worktrees.remove(binding);
  assert.deepEqual(saved(), [own]);

  const [old, recent] = ['0', '1'].map((digit) => digit.repeat(32));
  plant(folder, { [old]: '', [`${old}.tmp`]: '', [recent]: '', notes: '' });
  const age = (name, days) => fs.utimesSync(join(folder, name), 0, Date.now() / 1000 - days * 86_400);
  for (const name of saved()) age(name, name === recent ? 29 : 31);
  await index(box.root);
  assert.deepEqual(saved(), [own, recent, 'notes'].sort());
  age(recent, 31);
  await worktrees.create(box.root);
  assert.deepEqual(saved(), [own, 'notes'].sort());
});
