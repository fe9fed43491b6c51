import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { sep } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { filesystemToolset, formatToolResult, readOnlyFilesystemToolset } from '@makaio/tools-filesystem';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { committed } from './support/git.js';
import { pngOf } from './support/images.js';
import { linuxOnly, plant, sandbox, unixOnly } from './support/sandbox.js';

const bin = fileURLToPath(new URL('../dist/mcp.js', import.meta.url));

const usual = ({ tools }) => Object.keys(tools).filter((name) => name !== 'read_file' && name !== 'delete_file');

async function connect(t, ...args) {
  const client = new Client({ name: 'test', version: '1' });
  const transport = new StdioClientTransport({ command: process.execPath, args: [bin, ...args] });
  await client.connect(transport);
  t.after(() => client.close());
  const call = async (name, input, options) => {
    const { isError, content } = await client.callTool({ name, arguments: input }, options);
    return { isError, ...content[0] };
  };
  return { client, call, pid: transport.pid };
}

const START = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
const line = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
const callLine = (id, name, input) => line({ id, method: 'tools/call', params: { name, arguments: input } });

/** A server whose output is read only when the test asks for it. */
function serve(t, root) {
  const child = spawn(process.execPath, [bin, root]);
  t.after(() => child.kill());
  child.stdin.write(line({ id: 'start', method: 'initialize', params: START }));
  const [errors, exit] = [child.stderr.toArray(), once(child, 'exit')];
  async function finish() {
    child.stdin.end();
    const answers = [];
    for await (const text of createInterface(child.stdout)) {
      const { id, error } = JSON.parse(text);
      if (id !== 'start') answers.push(error ? [id, error.code] : id);
    }
    assert.deepEqual([(await exit)[0], (await errors).join('')], [0, '']);
    return answers;
  }
  return { child, finish };
}

test('the command explains itself, and does not start without a folder', () => {
  const run = (...args) => spawnSync(process.execPath, [bin, ...args], { encoding: 'utf8' });
  assert.match(run('--help').stdout, /^Usage: makaio-fs <dir>/);
  assert.equal(run('--version').stdout.trim(), filesystemToolset.metadata.version);
  for (const args of [
    [],
    ['--read-only'],
    ['absent'],
    [''],
    ['.', '--readonly'],
    ['.', '--tools', 'x'],
    ['.', '--max-response-bytes', 'x'],
  ]) {
    const { status, stdout, stderr } = run(...args);
    assert.deepEqual([status, stdout, stderr.startsWith('makaio-fs: ')], [2, '', true]);
  }
  assert.equal(run('.').status, 0);
});

test('tools are listed with their hints, and --read-only serves no others', async (t) => {
  const box = sandbox(t);
  const { tools } = await (await connect(t, box.root)).client.listTools();
  assert.deepEqual(
    tools.map(({ name }) => name),
    usual(filesystemToolset),
  );
  for (const { name, annotations } of tools) {
    const isReadOnly = name in readOnlyFilesystemToolset.tools;
    assert.deepEqual([annotations.readOnlyHint, annotations.destructiveHint], [isReadOnly, !isReadOnly]);
  }
  const { client, call } = await connect(t, box.root, '--read-only');
  assert.deepEqual(
    (await client.listTools()).tools.map(({ name }) => name),
    usual(readOnlyFilesystemToolset),
  );
  await assert.rejects(call('write_file', { path: 'f', content: '' }), { code: -32602 });
  assert.deepEqual(fs.readdirSync(box.root), []);
});

test('calls are confined, ruled and budgeted, and failures are results', async (t) => {
  const box = sandbox(t, {
    '.env': 'KEY',
    '.makaioignore': 'mine',
    mine: '',
    long: 'line\n'.repeat(50_000),
    'ok.png': pngOf(3, 2),
    'wide.png': pngOf(8001, 1),
  });
  const { call } = await connect(t, box.root);
  for (const [name, input, message] of [
    ['read_page', { path: '../outside/secret' }, /outside allowed/],
    ['read_page', { path: '.env' }, /Access denied/],
    ['read_page', { path: 'mine' }, /Access denied/],
    ['edit_file', { path: 7 }, /Invalid input/],
  ]) {
    const { isError, text } = await call(name, input);
    assert.ok(isError && message.test(text), text);
  }
  assert.deepEqual(await call('read_image', { path: 'ok.png' }), {
    isError: false,
    type: 'image',
    mimeType: 'image/png',
    data: pngOf(3, 2).toString('base64'),
  });
  assert.equal(Buffer.from((await call('read_image', { path: 'wide.png' })).data, 'base64').readUInt32BE(16), 2000);
  const { text } = await call('read_page', { path: 'long', limit: null });
  assert.ok(text.length > 35_000 && text.length < 50_000 && /start_line \d+\.\]$/.test(text));
  assert.match((await call('delete_path', { path: 'long', dry_run: true })).text, /^Dry run/);
  const wider = await connect(
    t,
    'absent',
    box.root,
    '--read-only-dir',
    box.outside,
    '--max-response-bytes',
    '1000',
    '--tools',
    'read_file,delete_file',
    '--index',
  );
  assert.match((await wider.call('delete_file', { path: '../outside/secret' })).text, /read-only/);
  assert.equal((await wider.call('read_file', { path: '../outside/secret' })).text, 'SECRET');
  assert.ok((await wider.call('read_file', { path: 'long' })).text.length < 1000);
});

test('every request that was read is answered, also one that is too large', unixOnly, (t) => {
  const box = sandbox(t);
  const write = (id, content) => ({
    method: 'tools/call',
    params: { name: 'write_file', arguments: { path: `${id}`, content } },
    id,
  });
  const requests = [
    { id: 1, method: 'initialize', params: START },
    write(2, 'x'.repeat(2 ** 26)),
    write(3, 'x'.repeat(2e7)),
  ];
  const input = requests.map((request) => JSON.stringify({ jsonrpc: '2.0', ...request })).join('\n');
  const { status, stdout } = spawnSync(process.execPath, [bin, '~/R'], {
    input,
    encoding: 'utf8',
    env: { ...process.env, HOME: box.base },
  });
  const answers = stdout
    .trim()
    .split('\n')
    .map(JSON.parse)
    .sort((one, other) => one.id - other.id);
  assert.deepEqual([status, answers.map(({ id }) => id), fs.readdirSync(box.root)], [0, [1, 2, 3], ['3']]);
  assert.match(answers[1].error.message, /over 64 MiB/);
});

test('a line that is no request gets a protocol error, and the server goes on', async (t) => {
  const { child, finish } = serve(t, sandbox(t).root);
  child.stdin.write(`{"id":1,\n\r\n[${line({ id: 2, method: 'ping' }).trim()}]\n[]\nnull\n`);
  for (const message of [{ id: 3 }, { id: {}, method: 'ping' }, { id: 'p', method: 'ping', params: 1 }])
    child.stdin.write(line(message));
  child.stdin.write(line({ id: 4, error: 'a broken response' }) + line({ id: 5, method: 'ping' }));
  const invalid = [null, null, null, 3, null, 'p'].map((id) => [id, -32600]);
  assert.deepEqual(await finish(), [[null, -32700], ...invalid, 5]);
});

test('calls wait for a slow reader, can be cancelled meanwhile, and outlast the input', linuxOnly, async (t) => {
  const box = sandbox(t, { f: 'some text\n'.repeat(5000) });
  const { child, finish } = serve(t, box.root);
  const ids = Array.from({ length: 3000 }, (_, id) => id);
  child.stdin.write(ids.map((id) => callLine(id, 'read_page', { path: 'f' })).join(''));
  for (const path of ['kept', 'cancelled']) child.stdin.write(callLine(path, 'write_file', { path, content: '' }));
  const cancel = line({ method: 'notifications/cancelled', params: { requestId: 'cancelled' } });
  await new Promise((resolve) => child.stdin.write(cancel, resolve));
  await sleep(1000);
  const megabytes = /VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1] / 1024;
  assert.ok(megabytes < 200, `${megabytes} MB`);
  assert.deepEqual(fs.readdirSync(box.root), ['f']);
  assert.deepEqual((await finish()).sort(), [...ids, 'kept'].sort());
  assert.deepEqual(fs.readdirSync(box.root), ['f', 'kept']);
});

test('the server stops reading while its answers are not read', linuxOnly, async (t) => {
  const { child, finish } = serve(t, sandbox(t, { f: 'some text\n'.repeat(5000) }).root);
  for (let id = 0; id < 600; id++) child.stdin.write(' '.repeat(1e5) + callLine(id, 'read_page', { path: 'f' }));
  await sleep(1000);
  const bytesRead = Number(/rchar: (\d+)/.exec(fs.readFileSync(`/proc/${child.pid}/io`, 'utf8'))[1]);
  assert.ok(bytesRead < 40e6, `${bytesRead} bytes`);
  assert.equal((await finish()).length, 600);
});

test('the server exits when its reader has gone', unixOnly, async (t) => {
  const { child } = serve(t, sandbox(t).root);
  child.stdout.destroy();
  assert.deepEqual(await once(child, 'exit'), [0, null]);
});

test('cancelling a request stops its work', linuxOnly, async (t) => {
  const box = sandbox(t, { f: 'aaaa bbbb\n'.repeat(1e6) });
  for (let copy = 0; copy < 2000; copy++) fs.linkSync(box.path('f'), box.path(`f${copy}`));
  const { call, pid } = await connect(t, box.root);
  await assert.rejects(call('grep_files', { pattern: '\\w\\s\\s' }, { signal: AbortSignal.timeout(100) }));
  const bytesRead = () => /rchar: \d+/.exec(fs.readFileSync(`/proc/${pid}/io`, 'utf8'))[0];
  await sleep(500);
  const before = bytesRead();
  await sleep(100);
  assert.equal(bytesRead(), before);
});

test('each result has a compact text', unixOnly, async (t) => {
  const box = sandbox(t, { 'src/a': '1\nx\nx\n4\n5\n', 'src/b': 'x\n' });
  committed(box.root);
  plant(box.root, { n: '' });
  for (const [name, input, expected] of [
    ['read_file', { path: 'src/b' }, 'x\n'],
    ['read_file', { path: 'n' }, '[The file is empty.]'],
    ['read_page', { path: 'src/a', limit: 2, line_numbers: true }, '1\t1\n2\tx\n[Lines 1-2 of 6. Digest HEX.]'],
    ['list_directory', { path: '.', recursive: true }, `In R\nsrc${sep}\nsrc/a 10B\nsrc/b 2B\nn 0B`],
    [
      'glob_files',
      { pattern: '**', limit: 2 },
      'In R/\nn\nsrc/a\n[2 shown of 3 paths. Use offset for more, or narrow the call.]',
    ],
    ['grep_files', { pattern: 'x', context: 1 }, 'In R/src/\na\n1-1\n2:x\n3:x\n4-4\nb\n1:x'],
    ['grep_files', { pattern: 'x', mode: 'files' }, 'In R/src/\na: 2\nb: 1'],
    ['grep_files', { pattern: 'z', include_hidden: true, include_ignored: true }, 'No matches.'],
    [
      'edit_file',
      { path: 'src/b', old_string: 'x', new_string: 'y' },
      'R/src/b: 1 replacement from line 1. Digest HEX.\n@@ -1 +1 @@\n-x\n+y',
    ],
    ['git_status', {}, 'On main, at HEX\nworktree modified: src/b\nuntracked: n'],
    ['git_diff', { stat_only: true }, 'n: +0 -0\nsrc/b: +1 -1'],
    ['write_file', { path: 'w', content: 'ab' }, 'Created R/w: 2 bytes'],
    [
      'apply_patch',
      { patch: '*** Begin Patch\n*** Update File: w\n*** Move to: v\n*** End Patch' },
      'moved R/w to R/v +0 -0',
    ],
    ['move_file', { source: 'v', destination: 'u' }, 'Moved R/v to R/u'],
    ['delete_file', { path: 'u' }, 'Deleted R/u'],
    ['delete_path', { path: 'src', recursive: true }, 'Deletion of R/src: 2 files and 1 directory'],
    ['delete_file', { path: 'zzzz' }, 'Error RESOURCE_NOT_FOUND: Not found: R/zzzz.'],
  ]) {
    const { text } = formatToolResult(name, await box.call(name, input));
    assert.equal(text.replaceAll(box.root, 'R').replace(/[0-9a-f]{12,}/, 'HEX'), expected);
  }
});

for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
  test(`${signal} lets a patch that has begun finish`, unixOnly, async (t) => {
    const names = Array.from({ length: 3000 }, (_, index) => `${index}`);
    const box = sandbox(t, Object.fromEntries(names.map((name) => [name, 'old\n'])));
    const { client, call, pid } = await connect(t, box.root);
    const closed = new Promise((resolve) => {
      client.onclose = resolve;
    });
    call('apply_patch', {
      patch: names.map((name) => `--- a/${name}\n+++ b/${name}\n@@ -1 +1 @@\n-old\n+new\n`).join(''),
    }).catch(() => {});
    while (box.read('0') === 'old\n') await new Promise(setImmediate);
    process.kill(pid, signal);
    await closed;
    assert.deepEqual(new Set(names.map((name) => box.read(name))), new Set(['new\n']));
  });
}
