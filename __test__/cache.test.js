import assert from 'node:assert/strict';
import { execFileSync, fork, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { force } from './support/changes.js';
import { inChild } from './support/child.js';
import { committed } from './support/git.js';
import { random } from './support/random.js';
import { callsIn, linuxOnly, opened, plant, raw, sandbox, tools, unixOnly, utf16 } from './support/sandbox.js';

const STEPS = Number(process.env.MODEL_STEPS ?? 1500);
/** Long enough for a file to be at rest, or for the indexer to get through a small tree. */
const SETTLING = 45;

/** Makes calls in a process that has no caches. It also plays the other process that writes. */
function uncached(t) {
  const child = fork(new URL('support/uncached.js', import.meta.url), {
    env: { ...process.env, MAKAIO_FS_CACHE_MB: '0' },
    execArgv: [],
  });
  t.after(() => child.kill());
  return async (...call) => {
    child.send(call);
    return (await once(child, 'message'))[0];
  };
}

/** Changes a tree at random, and after every step compares an answer with that of a process that has no caches. */
async function compareWithUncached(t, isLive) {
  const dice = random(7);
  const words = ['alpha', 'gamma', 'delta', 'omega', 'Kappa'];
  const names = ['a', 'b', 'c'];
  const content = () => `${dice.pick(words)}\n${dice.pick(words)}\n`;
  const box = sandbox(t, dice.tree(40, content, names));
  const git = committed(box.root);
  const firstCommit = git('rev-parse', 'HEAD').trim();
  const other = uncached(t);
  if (isLive) await (await opened(t, box.root)).index();
  const path = () => box.path(dice.path(names));
  const isFile = (name) => fs.existsSync(name) && fs.statSync(name).isFile();
  const someFile = () => Array.from({ length: 8 }, path).find(isFile) ?? path();
  const steps = [
    () => box.call('write_file', { path: path(), content: content(), createDirectories: true }),
    () => box.call('edit_file', { path: someFile(), old_string: dice.pick(words), new_string: dice.pick(words) }),
    () => other('write_file', { path: path(), content: content() }, box.context),
    () => force(box.root, dice.path(names), dice.maybe(content)),
    (file = path()) => [1, 2].map(() => fs.writeFileSync(file, content())),
    (file = path(), { atime, mtime } = fs.statSync(file)) => [
      fs.writeFileSync(file, content()),
      fs.utimesSync(file, atime, mtime),
    ],
    (file = path()) => [fs.writeFileSync(file, content()), fs.utimesSync(file, 1000, 1000)],
    () => fs.renameSync(path(), path()),
    (one = path(), two = path(), spare = box.path('spare')) => [
      fs.renameSync(one, spare),
      fs.renameSync(two, one),
      fs.renameSync(spare, two),
    ],
    () => force(box.root, 'spare'),
    () => fs.linkSync(someFile(), path()),
    (name = box.path('link')) => [
      fs.linkSync(someFile(), name),
      fs.writeFileSync(name, content()),
      fs.unlinkSync(name),
    ],
    () => fs.renameSync(path(), join(box.outside, dice.pick(names))),
    () => fs.renameSync(join(box.outside, dice.pick(names)), path()),
    () => force(box.outside, dice.pick(names)),
    () => fs.mkdirSync(path()),
    () => fs.chmodSync(path(), dice.pick([0o755, 0o700, 0o744])),
    () =>
      fs.writeFileSync(
        join(dice.pick([box.root, path()]), dice.pick(['.gitignore', '.ignore'])),
        dice.pick(['a', 'b', '!a', '/c', '##']),
      ),
    () =>
      dice.chance(0.2) &&
      git(
        ...dice.pick([
          ['add', '-A'],
          ['commit', '-qm', 'Work', '--allow-empty'],
          ['reset', '-q', '--soft', firstCommit],
        ]),
      ),
  ];
  const queries = [
    () => ['grep_files', { pattern: dice.pick(words), case_insensitive: dice.chance(0.3) }],
    () => ['grep_files', { pattern: dice.pick(words), mode: 'files', include_ignored: true }],
    () => ['glob_files', { pattern: dice.pick(['**', '**/b']), type: 'any' }],
    () => ['find_files', { query: dice.pick(['a', 'b c', 'a/b']) }],
    () => ['list_directory', { path: '.', recursive: true }],
    () => ['read_page', { path: path(), offset: 1 }],
    () => [dice.pick(['git_status', 'git_diff']), {}],
  ];
  const ask = async (step) => {
    const cwd = dice.pick([box.root, box.root, box.root, box.path(dice.pick(names))]);
    const call = [...dice.pick(queries)(), { cwd, constraints: { allowedDirectories: [cwd] } }];
    const [expected, actual] = await Promise.all([other(...call), tools[call[0]].execute(call[1], call[2])]);
    assert.deepEqual(actual, expected, `step ${step}: ${JSON.stringify(call)}`);
  };
  const mostEvents = isLive ? Number(fs.readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8')) : 0;
  const succeeded = new Set();
  for (let step = 0; step < STEPS; step++) {
    if (isLive && step % 500 === 100) {
      // Equal events in a row would be merged, so two names take turns until the queue overflows.
      plant(box.root, { x: '', y: '' });
      for (let event = 0; event <= mostEvents; event++) fs.utimesSync(box.path(event % 2 ? 'x' : 'y'), 1, 1);
      force(box.root, dice.path(names), content());
    }
    if (isLive && step % 500 === 300 && process.getuid() === 0) {
      plant(box.root, { 'mount/a': content() });
      await ask(step);
      execFileSync('mount', ['-t', 'tmpfs', 'tmpfs', box.path('mount')]);
      try {
        for (let query = 0; query < 12; query++) await ask(step).then(() => plant(box.root, { 'mount/b': content() }));
      } finally {
        execFileSync('umount', ['--lazy', box.path('mount')]);
      }
    }
    // Many steps name a path that is not there, or is of the wrong kind.
    const index = dice.below(steps.length);
    try {
      const { error } = (await steps[index]()) ?? {};
      if (error)
        assert.match(
          error.details.reason,
          /^(not_found|not_a_directory|parent_not_found|is_directory|no_match|ambiguous)$/,
        );
      else succeeded.add(index);
    } catch (error) {
      if (!/^E(NOENT|NOTDIR|ISDIR|EXIST|NOTEMPTY|INVAL|PERM|XDEV)$/.test(error.code)) throw error;
    }
    await ask(step);
    if (step % 25 === 0) {
      await sleep(SETTLING);
      for (let query = 0; query < 6; query++) await ask(step);
    }
  }
  assert.equal(succeeded.size, steps.length, 'some kind of step never worked');
}

test('after every step, a cached answer equals the uncached one', unixOnly, (t) => compareWithUncached(t, false));

test('after every step, a live answer equals the uncached one', linuxOnly, (t) => compareWithUncached(t, true));

test('the content filter never drops a match', { skip: unixOnly.skip && 'Windows has no caches' }, async (t) => {
  const dice = random(3);
  const letters = [...'abkKsS\u212A\u017FéÉσςΣ日😀 _1'];
  const text = () => dice.many(3, () => dice.many(12, () => dice.pick(letters)).join('')).join('\n');
  const forms = [
    (plain) => plain,
    (plain) => `\uFEFF${plain}`,
    utf16,
    (plain) => utf16(plain).swap16(),
    (plain) => Buffer.concat([raw('\xFF'), Buffer.from(plain)]),
  ];
  const texts = Array.from({ length: 300 }, (_, index) => (index % 100 ? '' : 'x'.repeat(262_140)) + text());
  const box = sandbox(t, Object.fromEntries(texts.map((plain, index) => [index, dice.pick(forms)(plain)])));
  const other = uncached(t);
  for (let round = 0; round < 3; round++) await sleep(2 * SETTLING, await box.ok('grep_files', { pattern: 'warm' }));

  const vary = (letter) =>
    dice.pick([
      letter,
      letter,
      letter,
      letter,
      `[${letter}b]`,
      `(?i:${letter})`,
      `${letter}+`,
      `${letter}z?`,
      `(${letter}|zzz)`,
      `(?:${letter}z*){1,2}`,
      '.',
      `${letter}(?:\\b|\\B)`,
    ]);
  const piece = () =>
    [
      ...dice
        .pick(texts)
        .slice(-30)
        .toWellFormed()
        .replace(/\n.*|\uFFFD/gs, ''),
    ]
      .slice(dice.below(4))
      .slice(0, 3 + dice.below(5));
  let matches = 0;
  for (let round = 0; round < 600; round++) {
    const case_insensitive = dice.chance(0.5);
    const branch = () =>
      piece()
        .map((letter) => vary(case_insensitive && dice.chance(0.5) ? letter.toUpperCase() : letter))
        .join('');
    const input = { pattern: dice.chance(0.2) ? `${branch()}|${branch()}` : branch(), case_insensitive, mode: 'files' };
    const found = await box.call('grep_files', input);
    assert.deepEqual(found, await other('grep_files', input, box.context), JSON.stringify(input));
    matches += found.data.totalMatches > 0;
  }
  assert.ok(matches > 500);
});

test('what one scope cached never shows through another', async (t) => {
  const box = sandbox(t, { '.makaioignore': 'priv*', 'in/private': 'needle', 'in/open': 'needle', 'out/f': 'needle' });
  committed(box.root);
  plant(box.root, { 'in/private': 'needle 2', 'in/open': 'needle 2', 'out/f': 'needle 2' });
  const calls = [
    ['grep_files', { pattern: 'needle' }],
    ['glob_files', { pattern: '**' }],
    ['git_diff', {}],
    ['read_page', { path: box.path('in/private') }],
  ];
  for (let round = 0; round < 3; round++)
    await sleep(SETTLING, await Promise.all(calls.map((call) => box.ok(...call))));
  const narrow = await box.with({ allowedDirectories: [box.path('in')] }, { cwd: box.path('in') }).withRules();
  for (const call of calls.slice(0, 3)) {
    const answer = JSON.stringify(await narrow.ok(...call)).replaceAll(box.root, '');
    assert.doesNotMatch(answer, /private|out/);
    assert.match(answer, /open/);
  }
  await narrow.fails(...calls[3], 'denied_by_rule');
});

test('a repeated call reads only what it must, unless the caches are off or full', linuxOnly, (t) => {
  const dice = random(1);
  const noise = () => dice.bytes(60_000).toString('base64').replace(/.{70}/g, '$&\n');
  const box = sandbox(t, {
    ...Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`d/${index}`, noise()])),
    big: 'line\n'.repeat(2e6),
  });
  const megabytesRead = (cap) =>
    inChild(
      box.context,
      `
    const bytesRead = () => Number(/rchar: (\\d+)/.exec(fs.readFileSync('/proc/self/io', 'utf8'))[1]);
    const megabytes = [];
    for (const [name, input] of [['read_page', { path: 'big', offset: 1e6 }], ['grep_files', { pattern: 'a rare literal', path: 'd' }]]) {
      for (let round = 0; round < 3; round++) await call(name, input).then(() => new Promise((resolve) => setTimeout(resolve, 250)));
      const before = bytesRead();
      await call(name, input);
      megabytes.push(Math.round((bytesRead() - before) / 1e6));
    }
    report(megabytes);`,
      { env: { MAKAIO_FS_CACHE_MB: cap } },
    );
  const [roomy, full, off] = ['128', '1', '0'].map(megabytesRead);
  assert.deepEqual([roomy, off[0]], [[0, 0], 10]);
  assert.ok(full[1] > 0 && full[1] < off[1], `${full} of ${off}`);
});

test('a write through a memory map is seen, also on tmpfs', linuxOnly, async (t) => {
  const inMemory = fs.mkdtempSync('/dev/shm/makaio-fs-');
  t.after(() => fs.rmSync(inMemory, { recursive: true }));
  // Node cannot map a file, so Python holds the map and writes each line that it is sent.
  const script = `import mmap, sys
file = open(sys.argv[1], 'r+b')
view = mmap.mmap(file.fileno(), 0)
for line in iter(sys.stdin.readline, ''):
    view[:5] = line[:5].encode()
    print(flush=True)`;
  for (const [cwd, size] of [
    [sandbox(t).root, 100],
    [sandbox(t).root, 2e6],
    [inMemory, 2e6],
  ]) {
    const { ok } = callsIn({ cwd });
    plant(cwd, { f: `start\n${'x\n'.repeat(size / 2)}` });
    const writer = spawn('python3', ['-c', script, join(cwd, 'f')], { stdio: ['pipe', 'pipe', 'inherit'] });
    for (const word of ['alpha', 'gamma', 'omega']) {
      writer.stdin.write(`${word}\n`);
      await once(writer.stdout, 'data');
      const digest = createHash('sha256')
        .update(fs.readFileSync(join(cwd, 'f')))
        .digest('hex');
      for (let round = 0; round < 3; round++) {
        assert.equal((await ok('grep_files', { pattern: word })).totalMatches, 1);
        assert.equal((await ok('read_page', { path: 'f', limit: 1 })).digest, digest);
        await sleep(SETTLING);
      }
    }
    writer.stdin.end();
    await once(writer, 'exit');
  }
});
