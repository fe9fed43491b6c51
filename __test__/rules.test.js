import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join, relative } from 'node:path';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { createMakaioIgnoreProvider, DEFAULT_DENIED_PATTERNS } from '@makaio/tools-filesystem';
import { DROP_ROOT, inChild } from './support/child.js';
import { gitIn } from './support/git.js';
import { random } from './support/random.js';
import { link, plant, sandbox, unixOnly, utf16 } from './support/sandbox.js';

const provider = createMakaioIgnoreProvider({ globalIgnorePath: null });

async function listed(box, path = '.') {
  const { entries } = await box.ok('list_directory', { path, recursive: true, includeHidden: true });
  return entries
    .filter(({ type }) => type !== 'directory')
    .map((entry) => relative(box.root, entry.path).replaceAll('\\', '/'))
    .sort();
}

test('the defaults deny secrets in any case, and the error says how to allow one', async (t) => {
  const secrets = [
    '.env',
    'a/.ENV.local',
    'k.pem',
    'h/.ssh/x/y',
    '.gcloud/a/b.json',
    'venv/x',
    'credentials/x',
    'my-credentials.json',
  ];
  const box = await sandbox(t, Object.fromEntries([...secrets, 'env', 'pem'].map((name) => [name, '']))).withRules();
  for (const path of secrets) await box.fails('read_file', { path }, 'denied_by_rule');
  await box.fails(
    'write_file',
    { path: 'new.pem', content: '' },
    'denied_by_rule',
    /"\*\.pem" from the default rules.*"!\*\.pem"/,
  );
  assert.deepEqual(await listed(box), ['env', 'pem']);
  assert.ok(DEFAULT_DENIED_PATTERNS.length === 27 && DEFAULT_DENIED_PATTERNS.includes('**/.netrc'));
});

test('the last match wins: defaults, global file, then rule files from the root down', async (t) => {
  const box = sandbox(t, { '.makaioignore': '!b.key\n/top\n', 'sub/.makaioignore': '!a.up\nb.key\n' });
  const names = ['.env', 'a.key', 'b.key', 'a.up', 'top'];
  plant(
    box.root,
    Object.fromEntries(
      names.flatMap((name) => [
        [name, ''],
        [`sub/${name}`, ''],
      ]),
    ),
  );
  plant(box.base, { global: '!/.env\n*.key\n', '.makaioignore': '*.up\n' });
  for (const ruled of await box.withEachKindOfRules(join(box.base, 'global'))) {
    assert.deepEqual(await listed(ruled), [
      '.env',
      '.makaioignore',
      'b.key',
      'sub/.makaioignore',
      'sub/a.up',
      'sub/top',
    ]);
  }
  const ruled = await box.withRules(join(box.base, 'global'));
  const sourceOf = async (path) => (await ruled.fails('read_file', { path }, 'denied_by_rule')).details.source;
  assert.deepEqual(
    await Promise.all(['a.key', 'a.up', 'sub/b.key'].map(sourceOf)),
    ['global', '.makaioignore', 'R/sub/.makaioignore'].map((name) => join(box.base, name)),
  );
});

test('the names of cwd and its ancestors never match the defaults', unixOnly, async (t) => {
  const box = sandbox(t, { f: '', '../.env': '', '../g': '' }, 'venv/credentials').with({
    allowedDirectories: undefined,
  });
  plant(box.base, { door: link('venv/credentials') });
  for (const cwd of [box.root, join(box.base, 'door')]) {
    const ruled = await box.with({}, { cwd }).withRules();
    for (const path of ['f', box.path('f'), box.path('../g')]) await ruled.ok('read_file', { path });
    await ruled.fails('read_file', { path: box.path('../.env') }, 'denied_by_rule');
    assert.deepEqual(await listed(ruled), [relative(box.root, join(cwd, 'f'))]);
  }
});

test('a denied file leaves no trace and never changes', unixOnly, async (t) => {
  const box = sandbox(t, {
    '.makaioignore': 'priv.txt\nvault/\n',
    'priv.txt': 'SECRET',
    alias: link('priv.txt'),
    'vault/x': '',
    door: link('vault'),
    '.git/index': '',
    ok: '',
  });
  for (const ruled of await box.withEachKindOfRules()) {
    for (const path of ['priv.txt', 'alias', 'door/x', '.git/index']) {
      await ruled.fails('read_file', { path }, 'PERMISSION_DENIED');
      await ruled.fails('write_file', { path, content: '' }, 'PERMISSION_DENIED');
    }
    for (const path of ['vault', 'door', '.git']) await ruled.fails('list_directory', { path }, 'PERMISSION_DENIED');
    await ruled.fails('delete_file', { path: 'priv.txt' }, 'PERMISSION_DENIED');
    assert.deepEqual(await listed(ruled), ['.makaioignore', 'ok']);
  }
  assert.equal(box.read('priv.txt'), 'SECRET');
});

test('rule files cannot be changed under any name', unixOnly, async (t) => {
  const box = sandbox(t, {
    'dotfiles/ignore': '',
    'global-link': link('dotfiles/ignore'),
    shared: '',
    '.makaioignore': link('shared'),
    home: link('dotfiles'),
  });
  for (const ruled of await box.withEachKindOfRules(box.path('global-link'))) {
    for (const path of ['global-link', 'dotfiles/ignore'])
      await ruled.fails('write_file', { path, content: '!*' }, 'protected_path');
  }
  const ruled = await box.withRules(box.path('home/absent'));
  for (const path of ['dotfiles/absent', 'shared'])
    await ruled.fails('write_file', { path, content: '!*' }, 'protected_path');
});

test('a change to a rule file takes effect at once, even with its size and time restored', async (t) => {
  const box = await sandbox(t, { '.makaioignore': 'a\n', a: '', b: '' }).withRules();
  for (const [rule, allowed] of [
    ['a', 'b'],
    ['b', 'a'],
    ['a', 'b'],
  ]) {
    fs.writeFileSync(box.path('.makaioignore'), `${rule}\n`);
    fs.utimesSync(box.path('.makaioignore'), 1000, 1000);
    for (const pause of [0, 60, 0]) {
      await setTimeout(pause);
      await box.fails('read_file', { path: rule }, 'denied_by_rule');
      await box.ok('read_file', { path: allowed });
    }
  }
});

test('a rule file works however it was saved', async (t) => {
  const text = 'Één.txt\r\nlast  ';
  for (const saved of [text, `\uFEFF${text}`, utf16(text), text.normalize('NFD')]) {
    const box = await sandbox(t, { '.makaioignore': saved, 'ÉÉN.TXT': '', last: '' }).withRules();
    assert.deepEqual(await listed(box), ['.makaioignore']);
  }
});

test('an unreadable rule file fails the call', unixOnly, (t) => {
  const box = sandbox(t, { 'sub/.makaioignore': '', 'sub/f': '' });
  fs.chmodSync(box.base, 0o755);
  fs.chmodSync(box.path('sub/.makaioignore'), 0);
  const answers = inChild(
    box.context,
    `${DROP_ROOT}
    const rules = context.constraints.fileAccessRules = await api.createMakaioIgnoreProvider({ globalIgnorePath: null })(context.cwd);
    const results = [await call('read_file', { path: 'sub/f' }), await call('list_directory', { path: '.', recursive: true })];
    report([...results.map(({ error }) => error.details.reason), rules.isDenied(context.cwd + '/sub/f')]);`,
  );
  assert.deepEqual(answers, ['rules_unreadable', 'rules_unreadable', true]);
});

test('isDenied, called directly, loads each file once', async (t) => {
  const box = sandbox(t, { '.makaioignore': 'a\n' });
  const list = [box.root];
  const rules = await provider(box.root, list);
  assert.equal(rules.allowedDirectories, list);
  assert.equal(rules.isDenied(box.path('a')), true);
  plant(box.root, { '.makaioignore': '' });
  assert.deepEqual([rules.isDenied(box.path('a')), (await provider(box.root)).isDenied(box.path('a'))], [true, false]);
});

test('any function can deny, and one that throws or returns a promise does', unixOnly, async (t) => {
  const box = sandbox(t, { 'real/f': '', 'real/shut/g': '', door: link('real') });
  const asked = [];
  const fileAccessRules = {
    suffix: 'real/shut',
    isDenied(path) {
      asked.push(relative(box.root, path));
      return path.endsWith(this.suffix);
    },
  };
  await box.with({ fileAccessRules }).ok('read_file', { path: 'door/f' });
  assert.deepEqual(asked, ['door/f', 'real/f']);
  assert.deepEqual(await listed(box.with({ fileAccessRules }), 'door'), ['door/f']);
  assert.ok(!asked.some((path) => path.endsWith('/g')));
  for (const isDenied of [() => assert.fail(), async () => false, () => Promise.reject(new Error('late'))]) {
    await box.with({ fileAccessRules: { isDenied } }).fails('read_file', { path: 'real/f' }, 'PERMISSION_DENIED');
  }
});

test('random rule files deny what git would ignore', async (t) => {
  const names = ['a', 'b', 'ab', 'a.c', 'B.C', 'x{y}', 'lib', '[a]'];
  const parts = [...names, '*', '**', '?', '*.c', 'a*', '*B', '[ab]', '[!a]*', '\\[a\\]', 'a**c', '**b', '?.[A-C]'];
  for (let seed = 0; seed < 40; seed++) {
    const dice = random(seed);
    const files = dice.tree(60, () => '', names);
    const paths = Object.keys(files);
    const pattern = () =>
      dice.pick(['', '', '!', '/', '!/']) +
      dice
        .path(parts)
        .split('/')
        .slice(-1 - dice.below(2))
        .join('/') +
      dice.pick(['', '', '/']);
    for (const folder of ['', ...paths.filter(() => dice.chance(0.2)).map((path) => path.replace(/[^/]*$/, ''))]) {
      const rules = dice.many(seed % 8 ? 4 : 150, pattern).join('\n');
      Object.assign(files, { [`${folder}.makaioignore`]: rules, [`${folder}.gitignore`]: rules.toLowerCase() });
    }
    const box = sandbox(t, files);
    const git = gitIn(box.root);
    git('init', '-q');
    const kept = git('-c', 'core.ignoreCase=true', 'ls-files', '-oz', '--exclude-standard')
      .split('\0')
      .filter((path) => paths.includes(path));
    const ruled = await box.withRules();
    assert.deepEqual(
      (await listed(ruled)).filter((path) => paths.includes(path)),
      kept.sort(),
      `seed ${seed}`,
    );
    const { isDenied } = ruled.context.constraints.fileAccessRules;
    assert.deepEqual(paths.filter((path) => !isDenied(box.path(path))).sort(), kept, `seed ${seed}`);
  }
});
