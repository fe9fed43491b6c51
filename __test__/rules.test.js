import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join, relative } from 'node:path';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { createMakaioIgnoreProvider, DEFAULT_DENIED_PATTERNS } from '@makaio/tools-filesystem';
import { DROP_ROOT, inChild } from './support/child.js';
import { committed, gitIn } from './support/git.js';
import { random } from './support/random.js';
import { callsIn, link, opened, plant, sandbox, unixOnly, utf16 } from './support/sandbox.js';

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
    'credentials/deep/key.json',
    'my-credentials.json',
    'my-credentials.secrets',
    '.env.production',
    '.envrc',
    '.git-credentials',
    '.pgpass',
    '.kube/config',
    'id_ed25519',
    'id_ecdsa',
    'venv/call-credentials.py',
  ];
  const open = [
    '.env.example',
    '.env.local.sample',
    'env',
    'id_ecdsa.pub',
    'pem',
    'src/call-credentials.test.ts',
    'src/call-credentials.ts',
    'src/credentials/a/store.ts',
  ];
  const box = await sandbox(t, Object.fromEntries([...secrets, ...open].map((name) => [name, '']))).withRules();
  for (const path of secrets) await box.fails('read_file', { path }, 'denied_by_rule');
  await box.fails(
    'write_file',
    { path: 'new.pem', content: '' },
    'denied_by_rule',
    /"\*\.pem" from the default rules.*"!\/new\.pem"/,
  );
  assert.deepEqual(await listed(box), open);
  assert.ok(DEFAULT_DENIED_PATTERNS.includes('**/.netrc'));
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

test('the advice in a denial allows that one path', async (t) => {
  for (const [path, sibling, files] of [
    ['.env.test', '.env.production'],
    ['venv/lib/[a] b.py', 'venv/lib/other.py'],
    ['a/vault/x/open', 'a/vault/shut', { 'a/.makaioignore': 'vault/\n' }],
  ]) {
    const box = await sandbox(t, { [path]: '', [sibling]: '', ...files }).withRules();
    const { message } = await box.fails('read_file', { path }, 'denied_by_rule');
    const [, lines, file] = /adding (.*) to (.*)\.$/.exec(message);
    fs.appendFileSync(file, lines.slice(1, -1).replaceAll('", "', '\n'));
    await box.ok('read_file', { path });
    await box.fails('read_file', { path: sibling }, 'denied_by_rule');
  }
});

test('an empty answer says that denied files are never shown, whether or not there are any', async (t) => {
  const answers = [];
  for (const files of [{}, { '.env': 'TOKEN' }]) {
    const box = await sandbox(t).withRules();
    committed(box.root);
    plant(box.root, files);
    const calls = { grep_files: { pattern: 'TOKEN' }, glob_files: { pattern: '*' }, git_status: {}, git_diff: {} };
    answers.push(await Promise.all(Object.entries(calls).map(async (call) => (await box.ok(...call)).note)));
  }
  assert.deepEqual(answers[0], answers[1]);
  for (const note of answers[0]) assert.match(note, /deny are never shown/);
});

test('a rule file that is a link never lets a tool rewrite the rules', unixOnly, async (t) => {
  for (const [files, target, outcome] of [
    [{ 'app/.makaioignore': link('missing') }, 'app/missing', 'rules_unreadable'],
    [{ 'app/.makaioignore': link('../config/rules'), 'config/rules': '' }, 'config/rules', 'rules_unreadable'],
    [
      { 'app/.makaioignore': link('way/rules'), 'app/way': link('real'), 'app/real/rules': '' },
      'app/real/rules',
      'rules_unreadable',
    ],
    [{ 'app/.makaioignore': link('rules'), 'app/rules': '' }, 'app/rules', 'denied_by_rule'],
    [{ 'app/.makaioignore': link('../.makaioignore') }, '.makaioignore', 'denied_by_rule'],
    [{ 'app/.makaioignore': link('../../outside/secret') }, '../outside/secret', 'denied_by_rule'],
  ]) {
    for (const kind of [0, 1]) {
      const box = (await sandbox(t, { ...files, 'app/.env': 'TOKEN' }).withEachKindOfRules())[kind];
      await box.call('write_file', { path: target, content: '!.env' });
      await box.fails('read_file', { path: 'app/.env' }, outcome);
      assert.doesNotMatch(
        JSON.stringify(await box.call('grep_files', { pattern: 'TOK', include_hidden: true })),
        /TOKEN/,
      );
    }
  }
});

test('tools in a workspace get the default rules, unless the host passes its own', async (t) => {
  const { root } = sandbox(t, { '.env': 'TOKEN', '.makaioignore': 'notes', notes: '' });
  const workspace = await opened(t, root);
  const { cwd, constraints } = workspace.context;
  for (const path of ['.env', 'notes']) await callsIn(workspace.context).fails('read_file', { path }, 'denied_by_rule');
  await callsIn({ cwd, constraints: { ...constraints, fileAccessRules: { isDenied: () => false } } }).ok('read_file', {
    path: '.env',
  });
  assert.equal((await workspace.capture('.env')).content, 'TOKEN');
});

test('a base never tells whether a denied file is tracked', async (t) => {
  const box = await sandbox(t, { '.env': '' }).withRules();
  committed(box.root);
  const refusal = async (base) => (await box.fails('git_diff', { base }, 'invalid_base')).message.replace(base, '');
  for (const base of ['HEAD:.env', ':.env', 'HEAD^{tree}:.env'])
    assert.equal(await refusal(base), await refusal('HEAD:absent'));
});

test('a working folder inside a folder of secrets does not lift their rules', async (t) => {
  const box = await sandbox(t, { 'gh/hosts.yml': '', 'nvim/init.lua': '' }, '.config').withRules();
  await box.fails('read_file', { path: 'gh/hosts.yml' }, 'denied_by_rule');
  assert.deepEqual(await listed(box), ['nvim/init.lua']);
});

test('a search of a denied folder gives the denial, with an override that works', async (t) => {
  const box = await sandbox(t, { '.venv/lib/a.py': 'needle', '.env.d.ts': 'declare const KEY: string;' }).withRules();
  await box.ok('read_file', { path: '.env.d.ts' });
  const calls = [
    ['grep_files', { pattern: 'needle', path: '.venv' }],
    ['glob_files', { pattern: '**', cwd: '.venv' }],
    ['find_files', { query: 'a', path: '.venv' }],
    ['replace_in_files', { pattern: 'needle', replacement: 'pin', path: '.venv' }],
  ];
  let error;
  for (const [name, input] of calls) error = await box.fails(name, input, 'denied_by_rule');
  plant(box.root, { '.makaioignore': /adding "(.*)" to/.exec(error.message)[1] });
  for (const [name, input] of calls) assert.ok(JSON.stringify(await box.ok(name, input)).includes('a.py'), name);
});
