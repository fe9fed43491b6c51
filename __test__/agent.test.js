import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { createAgentTools } from '@makaio/tools-filesystem';
import { committed } from './support/git.js';
import { pngOf } from './support/images.js';
import { random } from './support/random.js';
import { opened, plant, sandbox, unixOnly } from './support/sandbox.js';

async function agentIn(t, files, options) {
  const box = sandbox(t, files);
  const agent = await createAgentTools({ directories: [box.root], ...options });
  const textOf = (isError) => async (name, input) => {
    const result = await agent.call(name, input);
    assert.equal(result.isError, isError, result.content[0].text);
    return result.content.at(-1).text;
  };
  return { box, agent, ok: textOf(false), refused: textOf(true) };
}

test('it needs a scope, applies the deny rules, and never throws from a call', async (t) => {
  for (const options of [
    undefined,
    {},
    { directories: [] },
    { directories: '/' },
    { directories: ['.'], readonly: true },
  ])
    await assert.rejects(createAgentTools(options), TypeError);
  const { agent, box, refused } = await agentIn(t, { '.env': 'x' });
  assert.match(await refused('read_page', { path: '.env' }), /^Access denied: \.env matches/);
  assert.match(await refused('read_page', { path: '../outside/secret' }), /outside/);
  assert.match(await refused('read_file', { path: 'f' }), /No tool is named read_file/);
  for (const input of [null, 7, [], { path: 1 }, new Proxy({}, { ownKeys: assert.fail })])
    await refused('read_page', input);
  assert.ok(JSON.stringify(agent.definitions).length < 13_000, `${JSON.stringify(agent.definitions).length}`);
  const reader = await createAgentTools({ workspace: await opened(t, box.root), readOnly: true });
  assert.ok(reader.definitions.length === 8 && reader.definitions.every(({ readOnly }) => readOnly));
  assert.ok((await reader.call('read_page', { path: '.env' })).isError);
});

test('input is read as a model means it, and lines count from 1', unixOnly, async (t) => {
  const { box, ok } = await agentIn(t, {
    'src/a.ts': 'a\nb\nc\n',
    'src/deep/b.ts': 'x\n'.repeat(150),
    'src.md': '',
    shot: pngOf(2100, 210),
  });
  assert.equal(
    await ok('read_page', { path: 'src/a.ts', start_line: '2', limit: '1', cursor: '' }),
    '2\tb\n[Lines 2-2 of 3. Go on with start_line 3.]',
  );
  assert.equal(await ok('read_page', { path: 'src/a.ts', start_line: -1 }), '3\tc\n[Lines 3-3 of 3.]');
  assert.equal(
    await ok('list_directory', { path: '.', recursive: 'true', pattern: null }),
    'shot\nsrc/\nsrc/a.ts\nsrc/deep/\nsrc/deep/b.ts\nsrc.md',
  );
  assert.equal(await ok('glob_files', { pattern: `${box.root}/src/*.ts` }), 'src/a.ts');
  assert.match(
    await ok('grep_files', { pattern: 'x', glob: `${box.root}/src/**` }),
    /100:x\n\[100 shown of 150 matches in 1 file/,
  );
  assert.equal(await ok('read_image', { path: 'shot' }), '2000x200, scaled from 2100x210');
});

test('every path, line number and cursor works when it is passed on as printed', unixOnly, async (t) => {
  const dice = random(6);
  const names = ['a b', '~', 'file:', '$HOME', 'é', '[id]', '日本.js', '-x'];
  const files = dice.tree(40, (name) => `${'filler\n'.repeat(dice.below(9))}needle ${name}\n`, names);
  const { box, ok } = await agentIn(t, {}, { maxResponseBytes: 6000 });
  committed(box.root);
  plant(box.root, files);
  const printed = [
    await ok('glob_files', { pattern: '**' }),
    await ok('find_files', { query: '', limit: 99 }),
    (await ok('list_directory', { path: '.', recursive: true })).replace(/^.*\/\n/gm, ''),
    (await ok('git_status', {})).replace(/^On .*\n|^untracked: /gm, ''),
  ];
  for (const text of printed) {
    assert.equal(text.split('\n').length, Object.keys(files).length);
    for (const path of text.split('\n')) assert.match(await ok('read_page', { path }), /needle/);
  }
  const hits = [...(await ok('grep_files', { pattern: 'needle' })).matchAll(/^(.*)\n(\d+):(.*)$/gm)];
  assert.equal(hits.length, Object.keys(files).length);
  for (const [, path, start_line, text] of hits)
    assert.ok((await ok('read_page', { path, start_line })).startsWith(`${start_line}\t${text}`));

  const long = `${'short\n'.repeat(2000)}${'x'.repeat(20_000)}\nlast\n`;
  plant(box.root, { long });
  let seen = '';
  for (let input = {}; input; ) {
    const [, page, key, value] = /^(.*)\[Lines .*?\.(?: Go on with (\w+) (\S+?)\.?)?\]$/s.exec(
      await ok('read_page', { path: 'long', ...input }),
    );
    seen += page;
    input = key && { [key]: value };
  }
  assert.equal(seen.replace(/\d+\t|\n/g, ''), long.replaceAll('\n', ''));
});

test('write_file replaces only what the agent knows, and keeps its form', async (t) => {
  const { box, ok, refused } = await agentIn(t, { f: '\uFEFFa\r\nb\r\n' });
  const write = (path = 'f') => ['write_file', { path, content: 'x\ny\n' }];
  assert.match(await refused(...write()), /has not been read/);
  await ok('read_page', { path: 'f' });
  plant(box.root, { f: '\uFEFFuser\r\n' });
  assert.match(await refused(...write()), /has changed/);
  await ok('read_page', { path: 'f' });
  fs.writeFileSync(box.path('f'), box.read('f'));
  await Promise.all([
    ok('edit_file', { path: 'f', old_string: 'user', new_string: 'own' }),
    ok(...write()),
    ok(...write()),
  ]);
  assert.equal(box.read('f'), '\uFEFFx\r\ny\r\n');
  await ok('replace_in_files', { pattern: 'x', replacement: 'z' });
  await ok('move_file', { source: 'f', destination: 'g' });
  for (const path of ['g', 'new/deep/file']) await ok(...write(path));
});

test('a change needs approval, and exactly what was approved is committed', async (t) => {
  const verdicts = [
    () => false,
    () => 'Use tabs.',
    () => assert.fail('broken'),
    () => !plant(box.root, { f: 'a\nuser\n' }),
    () => true,
  ];
  const asked = [];
  const approve = async ({ name, files }) => asked.push(`${name} ${files[0].patch}`) && verdicts.shift()();
  const { box, ok, refused } = await agentIn(t, { f: 'a\n' }, { approve });
  const edit = { path: 'f', old_string: 'a', new_string: 'b' };
  assert.match(await ok('edit_file', { ...edit, dry_run: true }), /^Dry run/);
  for (const message of [/did not approve/, /Use tabs/, /broken/, /no longer the one/])
    assert.match(await refused('edit_file', edit), message);
  await ok('edit_file', edit);
  assert.deepEqual([box.read('f'), asked.length], ['b\nuser\n', 5]);
  assert.match(asked[0], /^edit_file .*-a\n\+b/s);
});

test("a change to a part of a file does not hide the user's change to another", async (t) => {
  for (const change of [
    ['edit_file', { path: 'f', old_string: 'a', new_string: 'b' }],
    ['apply_patch', { patch: '*** Begin Patch\n*** Update File: f\n-a\n+b\n*** End Patch' }],
    ['replace_in_files', { pattern: 'a', replacement: 'b' }],
    ['write_file', { path: 'f', content: 'b', append: true }],
  ]) {
    const { box, ok, refused } = await agentIn(t, { f: 'a\n', unread: 'a\n' });
    await ok('read_page', { path: 'f' });
    plant(box.root, { f: 'a\nUSER\n' });
    await ok(...change);
    for (const path of ['f', 'unread']) await refused('write_file', { path, content: '' });
  }
});

test('an abort ends the wait for approval, and a scope is never wider than it was spelled', async (t) => {
  const { agent, box, ok, refused } = await agentIn(
    t,
    { 's/a': 'x', 't/a': 'x' },
    { approve: () => new Promise(() => {}) },
  );
  const controller = new AbortController();
  setTimeout(() => controller.abort(), 30);
  assert.ok((await agent.call('delete_path', { path: 's/a' }, { signal: controller.signal })).isError);
  await ok('read_page', { path: 's/a' });
  await refused('grep_files', { pattern: 'x', path: 's', glob: `${box.root}/**` });
  await assert.rejects(
    createAgentTools({ directories: [box.root], readOnlyDirectories: ['absent'] }),
    /does not exist/,
  );
});
