import assert from 'node:assert/strict';
import fs from 'node:fs';
import { relative, sep } from 'node:path';
import { test } from 'node:test';
import { DROP_ROOT, inChild, PEAK_GROWTH } from './support/child.js';
import { random } from './support/random.js';
import { reference } from './support/reference.js';
import { FIFO, jsonBytes, linuxOnly, raw, sandbox, unixOnly, utf16 } from './support/sandbox.js';

test('text keeps its BOM, line ends and control codes', async (t) => {
  const files = { bom: '\uFEFFa\r\nb', ansi: '\x1b[31mred\x1b[0m\n', empty: '' };
  const box = sandbox(t, { ...files, le: utf16('k=1\n😀'), be: utf16('k=1\n😀').swap16() });
  for (const [path, content] of Object.entries({ ...files, le: 'k=1\n😀', be: 'k=1\n😀' })) {
    assert.equal((await box.ok('read_file', { path })).content, content);
  }
});

test('what is not text is refused with its line and the way out', async (t) => {
  const late = 'line\n'.repeat(100_000);
  const box = sandbox(t, {
    latin: raw('ok\n# Gr\xFC\xDFe\n'),
    'x.txt': raw('PK\x03\x04\x14\xF0\x00\x00'),
    lateNul: `${late}\0`,
    cutOff: raw(`${late}\xE2\x82`),
    lone: Buffer.concat([utf16('a\n'), raw('\x00\xD8')]),
  });
  await box.fails('read_file', { path: 'latin' }, 'not_utf8', /line 2.*windows-1252.*read_page/);
  await box.fails('read_file', { path: 'x.txt' }, 'binary', /8 bytes.*base64/);
  await box.fails('read_file', { path: 'lateNul', limit: 1 }, 'binary', /line 100001/);
  await box.fails('read_file', { path: 'cutOff' }, 'not_utf8', /line 100001/);
  await box.fails('read_file', { path: 'lone' }, 'invalid_encoding', /UTF-16LE at line 2/);
});

test('large files read the same across chunk boundaries, in each encoding', async (t) => {
  for (let seed = 0; seed < 6; seed++) {
    const dice = random(seed);
    const text = `${'x'.repeat(seed * 40_001)}\n${dice.text(400)}😀\n`.padEnd(700_000, '😀é\n日').toWellFormed();
    const box = sandbox(t, { f: text, wide: seed % 2 ? utf16(text) : utf16(text).swap16() });
    for (const range of [{}, { offset: dice.below(90_000), limit: 1 + dice.below(60_000) }, { encoding: 'base64' }]) {
      const expected = reference('read_file', { path: 'f', ...range }, box.root);
      assert.deepEqual(await box.ok('read_file', { path: 'f', ...range }), expected);
      if (!range.encoding)
        assert.ok((await box.ok('read_file', { path: 'wide', ...range })).content === expected.content);
    }
  }
});

test('a file that reports no size is still read', linuxOnly, async (t) => {
  const box = sandbox(t).with({ allowedDirectories: undefined });
  assert.equal(
    (await box.ok('read_file', { path: '/proc/version' })).content,
    fs.readFileSync('/proc/version', 'utf8'),
  );
  await box.with({ maxFileSize: 5 }).fails('read_file', { path: '/proc/version' }, 'file_too_large');
  await box.fails('read_file', { path: '/dev/zero' }, 'special_file');
});

test('a missing file suggests the real name', linuxOnly, async (t) => {
  const box = sandbox(t, { 'Shot 9.05\u202FAM.png': '', 'cafe\u0301.md': '', 'src/index.ts': '', 'server.pem': '' });
  await box.fails('read_file', { path: 'Shot 9.05 AM.png' }, 'RESOURCE_NOT_FOUND', /"Shot 9\.05\\u202FAM\.png"/);
  await box.fails('read_file', { path: 'caf\u00E9.md' }, 'RESOURCE_NOT_FOUND', /"cafe\\u0301\.md"/);
  await box.fails('read_file', { path: 'src/index.js' }, 'RESOURCE_NOT_FOUND', /"index\.ts"/);
  await box.fails('list_directory', { path: 'SRC/deep' }, 'RESOURCE_NOT_FOUND', /"src"/);
  await box.fails('read_file', { path: 'server.pe' }, 'RESOURCE_NOT_FOUND', /server\.pem/);
  for (const ruled of await box.withEachKindOfRules()) {
    assert.doesNotMatch((await ruled.fails('read_file', { path: 'server.pe' }, 'RESOURCE_NOT_FOUND')).message, /pem/);
  }
});

test('a budget cuts a read between lines, and keeps as much as fits', async (t) => {
  const text = random(3).text(300);
  const box = sandbox(t, { f: text, long: 'x'.repeat(5000) });
  const whole = await box.ok('read_file', { path: 'f' });
  const lines = text.split('\n');
  for (const maxResponseBytes of [300, 301, 555, 900, jsonBytes(whole) - 2]) {
    const data = await box.with({ maxResponseBytes }).ok('read_file', { path: 'f' });
    const count = data.content.split('\n').length;
    assert.deepEqual(data, { ...whole, content: lines.slice(0, count).join('\n'), truncated: true });
    assert.ok(jsonBytes(data) <= maxResponseBytes);
    assert.ok(jsonBytes({ ...data, content: lines.slice(0, count + 1).join('\n') }) > maxResponseBytes);
  }
  assert.deepEqual(await box.with({ maxResponseBytes: jsonBytes(whole) }).ok('read_file', { path: 'f' }), whole);
  const tight = box.with({ maxResponseBytes: 1000 });
  await tight.fails('read_file', { path: 'long' }, 'response_too_large', /read_page/);
  await tight.fails('read_file', { path: 'long', encoding: 'base64' }, 'response_too_large');
});

test('a budget keeps the shallowest entries of a listing', async (t) => {
  const box = sandbox(
    t,
    random(5).tree(900, () => ''),
  );
  const input = { path: '.', recursive: true };
  const whole = await box.ok('list_directory', input);
  const depth = ({ path }) => relative(box.root, path).split(sep).length;
  const shallowFirst = whole.entries.toSorted((one, other) => depth(one) - depth(other));
  for (const maxResponseBytes of [400, 1500, 6000, jsonBytes(whole) - 1, jsonBytes(whole)]) {
    const data = await box.with({ maxResponseBytes }).ok('list_directory', input);
    const first = (count) => ({
      ...whole,
      entries: whole.entries.filter((entry) => shallowFirst.indexOf(entry) < count),
    });
    assert.deepEqual(data, first(data.entries.length));
    assert.ok(jsonBytes(data) <= maxResponseBytes);
    assert.ok(data.entries.length === whole.totalCount || jsonBytes(first(data.entries.length + 1)) > maxResponseBytes);
  }
  await box.with({ maxResponseBytes: 100 }).fails('list_directory', input, 'response_too_large');
});

test('FIFOs are answered at once, also as rule files', unixOnly, (t) => {
  const box = sandbox(t, { pipe: FIFO, '.makaioignore': FIFO, f: 'text' });
  const results = inChild(
    box.context,
    `
    context.constraints.fileAccessRules = await api.createMakaioIgnoreProvider({ globalIgnorePath: context.cwd + '/pipe' })(context.cwd);
    const calls = [['read_file', {}], ['write_file', { content: 'x' }], ['write_file', { content: 'x', append: true }], ['delete_file', {}]];
    const plain = { constraints: {} };
    report([
      ...(await Promise.all(calls.map(([name, input]) => call(name, { path: 'pipe', ...input }, plain)))).map(({ error }) => error.details.reason),
      (await call('read_file', { path: 'f' })).data.content,
      (await call('list_directory', { path: '.' })).data.entries.map(({ type }) => type),
    ]);`,
  );
  assert.deepEqual(results, [...Array(4).fill('special_file'), 'text', ['file', 'other']]);
});

test('a name that is not UTF-8 does not stop a listing', linuxOnly, async (t) => {
  const box = sandbox(t);
  fs.writeFileSync(Buffer.concat([Buffer.from(`${box.root}/`), raw('caf\xE9')]), 'abc');
  const { entries } = await box.ok('list_directory', { path: '.', pattern: 'caf?' });
  assert.deepEqual(entries, [{ name: 'caf\uFFFD', path: box.path('caf\uFFFD'), type: 'file', size: 3 }]);
});

test('an unreadable folder is listed but not entered', unixOnly, (t) => {
  const box = sandbox(t, { 'shut/f': '', 'open/f': '' });
  fs.chmodSync(box.base, 0o711);
  fs.chmodSync(box.path('shut'), 0);
  const [listing, read] = inChild(
    box.context,
    `${DROP_ROOT}
    report([await call('list_directory', { path: '.', recursive: true }), await call('read_file', { path: 'shut/f' })]);`,
  );
  fs.chmodSync(box.path('shut'), 0o700);
  assert.deepEqual(
    listing.data.entries.map(({ path }) => path),
    ['open', 'shut', 'open/f'].map(box.path),
  );
  assert.equal(read.error.details.reason, 'os_denied');
});

test('memory does not grow with the file, and too large an answer is refused', linuxOnly, (t) => {
  const box = sandbox(t, { big: 'a line of text\n'.repeat(5e6), part: 'é'.repeat(3e6), sparse: '' });
  fs.truncateSync(box.path('sparse'), 2 ** 33);
  const [{ megabytes, result }, refused, outcomes] = inChild(
    box.context,
    `${PEAK_GROWTH}
    const ranged = await peakGrowth(() => call('read_file', { path: 'big', offset: 2e6, limit: 2 }));
    const refused = [await call('read_file', { path: 'big' }), await call('read_file', { path: 'sparse', encoding: 'base64' })];
    const all = await Promise.all(Array.from({ length: 60 }, () => call('read_file', { path: 'part' })));
    report([ranged, refused, all.map((result) => result.data?.content.length ?? result.error.code)]);`,
    { flags: ['--max-old-space-size=64'] },
  );
  assert.equal(result.data.content, 'a line of text\na line of text');
  assert.ok(megabytes < 16, `${megabytes} MB`);
  for (const { error } of refused) assert.match(`${error.code} ${error.message}`, /RESOURCE_EXHAUSTED.*read_page/);
  assert.ok(outcomes.includes(3e6) && outcomes.every((outcome) => [3e6, 'RESOURCE_EXHAUSTED'].includes(outcome)));
});
