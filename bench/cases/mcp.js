import fs from 'node:fs';
import { basename, join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { repository } from '../../scripts/run.js';
import { source } from '../inputs.js';
import { peer, scratch, spawned, tree } from '../workbench.js';

const PEER = 'server-filesystem';

async function connect(who, root) {
  // The peer's answers are never cut, so ours are not either.
  const args =
    who === 'ours'
      ? [join(repository, 'dist/mcp.js'), root, '--max-response-bytes', '1000000000']
      : [join(peer(`@modelcontextprotocol/${PEER}`), 'dist/index.js'), root];
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore', env: { MAKAIO_FS_CACHE_MB: '0' } }),
  );
  await client.listTools();
  return client;
}

/** `prepare` returns the folder to serve, each server's call, and the rest of the job. */
const task = (name, target, prepare) => ({
  name: `MCP ${name}`,
  targets: { [PEER]: target },
  hasNoMemory: true,
  async setUp() {
    const { root, ours, theirs, before, readFirst, ...job } = prepare();
    const clients = [await connect('ours', root), await connect(PEER, root)];
    const caller =
      (client, [tool, input]) =>
      async () => {
        const { isError, content } = await client.callTool({ name: tool, arguments: input });
        if (isError) throw new Error(content[0].text);
        return content[0].text;
      };
    return {
      async before() {
        before?.();
        if (readFirst) await caller(clients[0], ['read_page', { path: readFirst }])();
      },
      ours: caller(clients[0], ours),
      [PEER]: caller(clients[1], theirs),
      tearDown: () => Promise.all(clients.map((client) => client.close())),
      ...job,
    };
  },
});

const onFile = (name, target, bytes, calls) =>
  task(name, target, () => {
    const [root, text] = [scratch(), source(bytes)];
    const [path, other] = [join(root, 'file.ts'), join(root, 'other.ts')];
    return {
      root,
      before: () => [fs.rmSync(other, { force: true }), fs.writeFileSync(path, text)],
      comparable: () => fs.readdirSync(root).map((file) => [file, fs.readFileSync(join(root, file), 'utf8')]),
      ...calls(path, other),
    };
  });

/** The names of the script files that a listing shows, in any format. */
const scripts = (text) =>
  text
    .match(/[\w.-]+\.js\b(?=$|")/gm)
    .filter((name) => name[0] !== '.')
    .map((name) => basename(name))
    .sort();

const onTree = (name, target, size, calls) =>
  task(name, target, () => ({ root: tree(size), comparable: scripts, ...calls(tree(size)) }));

const importing = (names) => async () => {
  const [first, last] = [
    'await import("zod"); const start = performance.now();',
    'console.log(performance.now() - start);',
  ];
  return Number(
    await spawned(process.execPath, ['--input-type=module', '-e', `${first} ${names} ${last}`], { cwd: repository }),
  );
};

export default [
  onFile('edit 50 KB', 2, 50_000, (path) => ({
    ours: ['edit_file', { path, old_string: 'value500 =', new_string: 'renamed =' }],
    theirs: ['edit_file', { path, edits: [{ oldText: 'value500 =', newText: 'renamed =' }] }],
  })),
  onFile('read 20 KB', 1, 20_000, (path) => ({
    ours: ['read_page', { path }],
    theirs: ['read_text_file', { path }],
    comparable: (text) => text.replace(/^\d+\t|\[Lines .*\]$/gm, ''),
  })),
  onFile('write 4 KB', 1, 100, (path) => ({
    readFirst: path,
    ours: ['write_file', { path, content: source(4096) }],
    theirs: ['write_file', { path, content: source(4096) }],
  })),
  onFile('move', 1, 100, (path, destination) => ({
    ours: ['move_file', { source: path, destination }],
    theirs: ['move_file', { source: path, destination }],
  })),
  onTree('list a folder', 1, 'small', (root) => ({
    ours: ['list_directory', { path: 'v4/core' }],
    theirs: ['list_directory_with_sizes', { path: join(root, 'v4/core') }],
    comparable: (text) => text.match(/[\w-]+\.js\b/g).sort(),
  })),
  onTree('list a tree', 2, 'small', (path) => ({
    ours: ['list_directory', { path, recursive: true }],
    theirs: ['directory_tree', { path, excludePatterns: ['.git'] }],
  })),
  onTree('find files', 2, 'small', (path) => ({
    ours: ['glob_files', { pattern: '**/*.js', limit: 1e6 }],
    theirs: ['search_files', { path, pattern: '**/*.js', excludePatterns: ['.git'] }],
  })),
  {
    name: 'MCP start-up',
    targets: { [PEER]: 1.5 },
    hasNoMemory: true,
    setUp() {
      const root = scratch();
      let client;
      const start = (who) => async () => {
        client = await connect(who, root);
      };
      const stop = () => client?.close();
      return {
        before: stop,
        ours: start('ours'),
        [PEER]: start(PEER),
        comparable: () => client.getServerCapabilities().tools !== undefined,
        tearDown: stop,
      };
    },
  },
  {
    name: 'import, beyond Zod',
    targets: { 'the 15 ms allowed': 1 },
    hasNoMemory: true,
    timesItself: true,
    setUp: () => ({
      ours: importing('await import("@makaio/tools-filesystem");'),
      'the 15 ms allowed': () => 15,
      comparable: Number.isFinite,
    }),
  },
];
