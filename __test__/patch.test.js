import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { extractToolFilePaths } from '@makaio/tools-filesystem';
import { committed, gitIn } from './support/git.js';
import { random } from './support/random.js';
import { FOLDER, jsonBytes, link, plant, raw, sandbox, snapshot, unixOnly, utf16 } from './support/sandbox.js';

/** Lines are separated by `|`. */
const envelope = (lines) => `*** Begin Patch\n${lines.replaceAll('|', '\n')}\n*** End Patch\n`;
const update = (lines) => envelope(`*** Update File: f|${lines}`);
const unified = (lines) => `--- a/f\n+++ b/f\n${lines.replaceAll('|', '\n')}\n`;
const OPEN = '\\ No newline at end of file';
const files = (root) => snapshot(root, { skip: ['.git'], modes: true });

test('a patch gives the right bytes', async (t) => {
  for (const [before, patch, after] of [
    ['a\r\nb\r\n', update('@@| a|+n| b'), 'a\r\nn\r\nb\r\n'],
    ['a\r\nb\r\n', update('@@| a|+n| b').replaceAll('\n', '\r\n'), 'a\r\nn\r\nb\r\n'],
    ['a\rb\r', update(' a|+n'), 'a\rn\rb\r'],
    ['a\nb\r\nc\n', update(' b|-c|+C'), 'a\nb\r\nC\n'],
    ['a\nb', update('@@| b|+c'), 'a\nb\nc'],
    ['a\r\nb', update('-b'), 'a'],
    ['', update('+a'), 'a\n'],
    ['\uFEFFa\n', update('-a|+b'), '\uFEFFb\n'],
    [utf16('a\r\nb'), update(' a|+é'), utf16('a\r\né\r\nb')],
    ['[a]\nx\n[b]\ny\n', update('@@ [a]|+n'), '[a]\nn\nx\n[b]\ny\n'],
    ['a\nb\n', update('@@|+end|@@|-a|+A'), 'A\nb\nend\n'],
    ['A:\n f:\n  x\nB:\n f:\n  x\n', update('@@ B:|@@  f:|-  x|+  y'), 'A:\n f:\n  x\nB:\n f:\n  y\n'],
    ['f:\nx\n', update('@@ f:| f:|-x|+y'), 'f:\ny\n'],
    ['x\ny\nx\n', update('-x|+1|@@|-x|+3|*** End of File'), '1\ny\n3\n'],
    ['x \nx\n', update('-x|+y'), 'x \ny\n'],
    ['  keep  \n\u201Cq\u201D \u2014\n', update(' keep|-"q" -|+n'), '  keep  \nn\n'],
    ['a\n\nb\n', update(' a||-b|+c|'), 'a\n\nc\n'],
    ['*** Delete File: x\n', update(' *** Delete File: x|+n'), '*** Delete File: x\nn\n'],
    ['a\n', `\n<<'EOF'\n  *** Begin Patch \n *** Update File: f \n@@ -1 +1 @@\n-a\n+b\n  *** End Patch\nEOF\n`, 'b\n'],
    ['a\nb', unified(`@@ -1,2 +1,2 @@| a|-b|${OPEN}|+B|${OPEN}`), 'a\nB'],
    ['a\nb', unified(`@@ -1,2 +1,2 @@| a|-b|${OPEN}|+B`), 'a\nB\n'],
    ['a\r\nb', unified('@@ -2 +2,2 @@| b|+c'), 'a\r\nb\r\nc'],
    ['a\r\nb\r\n', unified('@@ -1,2 +1,3 @@| a|+n| b'), 'a\r\nn\r\nb\r\n'],
    ['a\nb\n', unified('@@ -1,2 +1,3 @@| a|+n| b').replaceAll('\n', '\r\n'), 'a\nn\nb\n'],
    ['a\n', unified('@@ -1 +1 @@|-a|+a\r'), 'a\r\n'],
    ['a\nb\nc\nd\n', unified('@@ -70,9 +3,1 @@| c|-d|+D||@@ @@|-a|+A| b'), 'A\nb\nc\nD\n'],
    ['x\nx\nx\n', unified('@@ -2 +2 @@|-x|+y'), 'x\ny\nx\n'],
    ['a\nb\n', unified('@@ -1,0 +2 @@|+n'), 'a\nn\nb\n'],
    ['a\r\nb\r\n', unified('@@ -1,0 +2 @@|+n'), 'a\r\nn\r\nb\r\n'],
    ['t\nx\n3\nx\n', unified('@@ -3 +3 @@|-t|+T|@@ -4 +4 @@|-x|+X'), 'T\nx\n3\nX\n'],
    ['-- a\n', unified('@@ -1 +1 @@|--- a|+++ b'), '++ b\n'],
    ['a\n', '--- f.orig\t2020-01-01 10:00:00\n+++ f\t2020-01-01 10:00:00\n@@ -1 +1 @@\n-a\n+b', 'b\n'],
    ['a\n', `Here:\n\`\`\`diff\n${unified('@@ -1 +1 @@|-a|+b')}\`\`\`\n`, 'b\n'],
  ]) {
    const box = sandbox(t, { f: before });
    await box.ok('apply_patch', { patch });
    assert.equal(box.read('f', 'latin1'), Buffer.from(after).toString('latin1'), patch);
  }
});

test('operations apply in order, and a dry run only reports them', async (t) => {
  const box = sandbox(t, { a: '1\n2\n', b: 'x\ny', blk: 'file' });
  const patch = envelope(
    '*** Add File: d/new|+n|*** Update File: d/new|*** Move to: c|-n|+m|*** Delete File: b|*** Update File: a|*** Move to: b|*** Delete File: blk|*** Add File: blk/x',
  );
  const before = files(box.root);
  const preview = await box.ok('apply_patch', { patch, dry_run: true });
  assert.deepEqual(files(box.root), before);
  assert.deepEqual(await box.ok('apply_patch', { patch }), preview);
  assert.deepEqual(files(box.root), { b: '1\n2\n', c: 'm\n', blk: FOLDER, 'blk/x': '' });
  assert.deepEqual(preview.files.slice(0, 3), [
    { path: box.path('d/new'), action: 'added', additions: 1, deletions: 0 },
    { path: box.path('c'), action: 'moved', from: box.path('d/new'), additions: 1, deletions: 1, hunkLines: [1] },
    { path: box.path('b'), action: 'deleted', additions: 0, deletions: 2 },
  ]);
  assert.deepEqual(
    extractToolFilePaths('apply_patch', { patch }, box.root),
    ['d/new', 'c', 'b', 'a', 'blk', 'blk/x'].map(box.path),
  );
  assert.deepEqual(
    extractToolFilePaths('move_file', { source: 'a', destination: 'b' }, box.root),
    ['a', 'b'].map(box.path),
  );
  const cut = await box
    .with({ maxResponseBytes: 300 })
    .ok('apply_patch', { patch: envelope([...'12345678'].map((name) => `*** Add File: ${name}`).join('|')) });
  assert.ok(cut.truncated && jsonBytes(cut) <= 300 && fs.existsSync(box.path('8')));
});

test('a patch that fails anywhere changes nothing, and says why', unixOnly, async (t) => {
  const box = sandbox(t, {
    a: 'a\n',
    f: ' x\ny\n x\ny\n',
    blk: '',
    d: FOLDER,
    out: link('../outside'),
    in: link('d'),
    via: link('in'),
    latin: raw('\xFC\na\n'),
  });
  const before = snapshot(box.base);
  const after = (lines) => envelope(`*** Update File: a|-a|+A|*** Add File: new/n|${lines}`);
  for (const [patch, reason, message] of [
    [after('*** Add File: blk/x'), 'not_a_directory', /blk is not a folder/],
    [after('*** Add File: new'), 'not_a_directory', /not a folder/],
    [
      after('*** Update File: f|@@| y|@@| y|-wrong'),
      'no_match',
      /Hunk 2 does not match .*f\. The closest text is at line \d/,
    ],
    [after('*** Update File: f|-x|+z'), 'ambiguous', /Hunk 1 was found 2 times .* lines 1, 3/],
    [after('*** Add File: f|+x'), 'already_exists', /exists/],
    [after('*** Add File: d'), 'already_exists', /exists/],
    [after('*** Update File: f|*** Move to: a'), 'already_exists', /exists/],
    [after('*** Update File: f|*** Move to: out/y'), 'outside_scope', /outside/],
    [after('*** Add File: .git/hooks/x'), 'protected_path', /git/],
    [after('*** Delete File: d'), 'is_directory', /directory/],
    [after('*** Delete File: ff'), 'RESOURCE_NOT_FOUND', /Not found/],
    [after('*** Delete File: f|*** Update File: f|+x'), 'RESOURCE_NOT_FOUND', /Not found/],
    [after('*** Delete File: in|*** Add File: via/x'), 'invalid_path', /link that the patch removes/],
    [after('*** Update File: latin|-a'), 'not_utf8', /line 1/],
    [unified('@@ -9,2 +9,2 @@|  x|-y|+z'), 'ambiguous', /lines 1, 3/],
    [unified('@@ -2 +2 @@|-y|+z|@@ -2 +2 @@|-y|+w'), 'no_match', /another hunk/],
    ['--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n- x\n', 'no_match', /more than the patch deletes/],
    [
      'diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+a\n',
      'unsupported_mode',
      /symbolic link/,
    ],
    ['', 'invalid_patch', /line 1: the patch is empty/],
    ['hello', 'invalid_patch', /line 1/],
    [`${unified('@@ -2 +2 @@|-y|+z')}*** Delete File: a\n`, 'invalid_patch', /line 6.*nor a unified diff/],
    ['*** Begin Patch\n*** End Patch', 'invalid_patch', /line 2.*empty/],
    ['*** Begin Patch\n*** Delete File: a\n', 'invalid_patch', /line 3.*End Patch/],
    [envelope('*** Rename File: a'), 'invalid_patch', /line 2/],
    [envelope('*** Update File: a'), 'invalid_patch', /line 2.*neither/],
    [envelope('*** Add File: n|+a|b'), 'invalid_patch', /line 4/],
    [update('@@|-y|oops|+z'), 'invalid_patch', /line 5/],
    [`${update('+x')}${update('+y')}`, 'invalid_patch', /line 5/],
    [unified('@@ -1,3 +1,3 @@|- x|y|+z'), 'invalid_patch', /line 5/],
    ['@@ -1 +1 @@\n-a\n+b\n', 'invalid_patch', /line 1/],
    ['diff --git a/a b/a\nindex 1..2 100644\nBinary files a/a and b/a differ\n', 'invalid_patch', /line 3.*--binary/],
  ]) {
    await box.fails('apply_patch', { patch }, reason, message);
    assert.deepEqual(snapshot(box.base), before, patch);
  }
  await box.ok('apply_patch', { patch: envelope('*** Delete File: out|*** Add File: out/secret|+mine') });
  assert.deepEqual([box.read('out/secret'), box.read('../outside/secret')], ['mine\n', 'SECRET']);
});

test("git's diff of two random trees turns the first into the second", unixOnly, async (t) => {
  for (let seed = 0; seed < 40; seed++) {
    const dice = random(seed);
    const names = ['a', 'b', 'c d', 'é', 'q"\t', 'x b'];
    const content = () =>
      dice.pick([
        () => '',
        () => dice.text(40),
        () => `\uFEFF${dice.text(40)}`,
        () => utf16(`${dice.text()}\n`),
        () => Buffer.concat([raw('\0'), dice.bytes(3000)]),
      ])();
    const first = dice.tree(20, content, names);
    const varied = (old) =>
      typeof old === 'string'
        ? old
            .split('\n')
            .map((line) => (dice.chance(0.1) ? dice.text(2) : line))
            .join('\n')
        : Buffer.concat([old, raw('\0\0')]);
    const second = dice.tree(
      20,
      (name) => (dice.chance(0.3) ? content() : varied(first[name] ?? dice.pick(['', ...Object.values(first)]))),
      names,
    );
    const [box, source] = [sandbox(t, first), sandbox(t, first)];
    const git = committed(source.root);
    git('rm', '-rq', '--ignore-unmatch', '.');
    plant(source.root, second);
    for (const name of Object.keys(second)) if (dice.chance(0.2)) fs.chmodSync(source.path(name), 0o755);
    git('add', '-A');
    const flags = dice.pick([['-M'], ['-M', '-U1'], ['-C', '-C'], ['-M', '-B'], ['-M', '--no-prefix']]);
    const patch = git('-c', `core.quotePath=${dice.chance(0.5)}`, 'diff', '--cached', '--binary', ...flags);
    if (patch) await box.ok('apply_patch', { patch });
    assert.deepEqual(files(box.root), files(source.root), `seed ${seed}`);
  }
});

test('diff -ruN and a series of mails apply too', unixOnly, async (t) => {
  const source = sandbox(t, { 'old/kept': 'a\n', 'old/gone': 'g\n', 'new/kept': 'b\n', 'new/d/added': 'n\n' });
  const box = sandbox(t, { kept: 'a\n', gone: 'g\n' });
  await box.ok('apply_patch', {
    patch: spawnSync('diff', ['-ruN', 'old', 'new'], { cwd: source.root, encoding: 'utf8' }).stdout,
  });
  assert.deepEqual(files(box.root), files(source.path('new')));

  const git = committed(source.path('new'));
  fs.appendFileSync(source.path('new/kept'), 'c\n');
  git('commit', '-qam', 'Add a line\n\n- a bullet');
  git('mv', 'kept', 'moved');
  git('commit', '-qm', 'Move it\n\n- another');
  await box.ok('apply_patch', { patch: git('format-patch', '--stdout', '-2') });
  assert.deepEqual(files(box.root), files(source.path('new')));
});

test('a binary patch does not overwrite other content', async (t) => {
  const box = sandbox(t, { f: '\0old' });
  const git = committed(box.root);
  plant(box.root, { f: '\0new' });
  const patch = git('diff', '--binary');
  plant(box.root, { f: '\0own' });
  await box.fails('apply_patch', { patch }, 'no_match', /other content/);
});

const repository = fileURLToPath(new URL('..', import.meta.url));

test("this repository's history replays commit by commit", {
  skip: unixOnly.skip || !fs.existsSync(join(repository, '.git')),
}, async (t) => {
  const box = sandbox(t);
  const [history, replay] = [gitIn(repository), gitIn(box.root)];
  replay('init', '-q');
  let previous = replay('write-tree').trim();
  for (const tree of history('log', '--first-parent', '--reverse', '--format=%T').trim().split('\n')) {
    if (tree !== previous) await box.ok('apply_patch', { patch: history('diff', '--binary', '-M', previous, tree) });
    replay('add', '-Af');
    assert.equal(replay('write-tree').trim(), tree);
    previous = tree;
  }
});

test('patches that take the same files in opposite orders all land', unixOnly, async (t) => {
  const box = sandbox(t, { a: '', b: '', x: link('a'), y: link('b') });
  const orders = [
    ['a', 'b'],
    ['y', 'x'],
    ['b', 'a'],
    ['x', 'y'],
  ];
  await Promise.all(
    Array.from({ length: 200 }, (_, index) =>
      box.ok('apply_patch', {
        patch: envelope(orders[index % 4].map((name) => `*** Update File: ${name}|+${index}`).join('|')),
      }),
    ),
  );
  assert.equal(box.read('a').split('\n').length, 201);
  assert.equal(box.read('a'), box.read('b'));
});

test('a plain diff of two folders changes the one that is there', async (t) => {
  const box = sandbox(t, { f: '1\n', 'src/f': '1\n' });
  const added = '--- src.orig/n\t1970-01-01 00:00:00\n+++ src/n\n@@ -0,0 +1 @@\n+n\n';
  await box.ok('apply_patch', { patch: `--- src.orig/f\n+++ src/f\n@@ -1 +1 @@\n-1\n+2\n${added}` });
  assert.deepEqual(snapshot(box.root), { f: '1\n', src: FOLDER, 'src/f': '2\n', 'src/n': 'n\n' });
});

test('a private file stays private when it is copied or added again', unixOnly, async (t) => {
  const box = sandbox(t, { k: 'key\n' });
  fs.chmodSync(box.path('k'), 0o600);
  await box.ok('apply_patch', { patch: 'diff --git a/k b/c\ncopy from k\ncopy to c\n' });
  await box.ok('apply_patch', { patch: envelope('*** Delete File: k|*** Add File: k|+new') });
  assert.deepEqual(
    ['k', 'c'].map((name) => fs.statSync(box.path(name)).mode & 0o777),
    [0o600, 0o600],
  );
});

test('a patch that was applied already is refused, in each format', async (t) => {
  for (const [old, changed, hunk] of [
    ['a\nb\nc\n', 'a\nb\nc\nd\n', ' c\n+d'],
    ['a\nb\nc\n', 'top\na\nb\nc\n', '+top\n a'],
    ['', 'first\n'],
    ['a\n', 'a\n}\n'],
  ]) {
    const box = sandbox(t, { f: old });
    const git = committed(box.root);
    plant(box.root, { f: changed });
    const byGit = git('diff');
    const byModel = hunk
      ? [byGit.replace(/^index.*\n/m, ''), `*** Begin Patch\n*** Update File: f\n${hunk}\n*** End Patch`]
      : [];
    assert.throws(() => git('apply', { input: byGit }));
    for (const patch of [byGit, ...byModel]) {
      plant(box.root, { f: old });
      await box.ok('apply_patch', { patch });
      await box.fails('apply_patch', { patch }, 'no_match', /applied already|empty file/);
      assert.equal(box.read('f'), changed);
    }
  }
});

test('a loose hunk and one that repeats its old line are not applied twice either', async (t) => {
  for (const hunk of [' c|+d', '-  c|+  c|+  d']) {
    const [box, patch] = [sandbox(t, { f: '  c\n' }), envelope(`*** Update File: f|${hunk}`)];
    await box.ok('apply_patch', { patch });
    await box.fails('apply_patch', { patch }, 'no_match', /applied already/);
    assert.equal(box.read('f'), '  c\n  d\n');
  }
});

test('a new ending or name in a header is no backup copy', async (t) => {
  const box = sandbox(t, { 'f.ts': 'a\n' });
  for (const header of [
    '--- a/f.ts\n+++ b/f.tsx',
    'diff --git a/f.ts b/g.ts\nindex 1234567..89abcde 100644\n--- a/f.ts\n+++ b/g.ts',
  ])
    await box.fails('apply_patch', { patch: `${header}\n@@ -1 +1 @@\n-a\n+b\n` }, 'invalid_patch', /rename from/);
});

test('a diff with no context adds lines at the top of the content that it was made from', async (t) => {
  const box = sandbox(t, { f: 'a\n' });
  const git = committed(box.root);
  plant(box.root, { f: 'top\na\n' });
  const patch = git('diff', '-U0');
  await box.fails('apply_patch', { patch }, 'no_match');
  plant(box.root, { f: 'a\n' });
  await box.ok('apply_patch', { patch });
  assert.equal(box.read('f'), 'top\na\n');
});

test('a copy counts its lines, and two unlike names are no plain update', async (t) => {
  const box = sandbox(t, { f: 'line\n'.repeat(30) });
  const [copy] = (await box.ok('apply_patch', { patch: 'diff --git a/f b/g\ncopy from f\ncopy to g\n' })).files;
  assert.deepEqual([copy.action, copy.additions, copy.deletions], ['added', 30, 0]);
  await box.fails(
    'apply_patch',
    { patch: '--- a/f\n+++ b/h\n@@ -1 +1 @@\n-line\n+first\n' },
    'invalid_patch',
    /rename from/,
  );
});
