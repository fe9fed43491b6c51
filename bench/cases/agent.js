import fs from 'node:fs';
import { join } from 'node:path';
import { createAgentTools } from '@makaio/tools-filesystem';
import { fileOf, NO_CACHES, source, toolsIn } from '../inputs.js';
import { git, requirePeer, ripgrep, scratch, spawned, tree } from '../workbench.js';

const SDK = 'Anthropic agent-toolset';

/** `prepare` returns the folder, each side's call, and the rest of the job. */
const besideSdk = (name, prepare) => ({
  name: `agent ${name}`,
  targets: { [SDK]: 2 },
  hasNoMemory: true,
  async setUp() {
    const { root, ours, theirs, ...job } = prepare();
    const { betaAgentToolset20260401 } = await import('@anthropic-ai/sdk/tools/agent-toolset/node');
    const tool = betaAgentToolset20260401({ workdir: root }).find(({ name }) => name === theirs[0]);
    const agent = await createAgentTools({ directories: [root] });
    return { ours: async () => (await agent.call(...ours)).content[0].text, [SDK]: () => tool.run(theirs[1]), ...job };
  },
});

/** Lines of code on white, as a screenshot of an editor is. */
async function screenshot(sharp, path) {
  const lines = source(3500)
    .split('\n')
    .map((line, at) => `<text x="20" y="${34 * (at + 1)}">${line.repeat(2)}</text>`);
  const svg = `<svg width="2880" height="1800" font-size="26" font-family="monospace"><rect width="100%" height="100%" fill="white"/>${lines.join('')}</svg>`;
  await sharp(Buffer.from(svg)).removeAlpha().png().toFile(path);
}

export default [
  {
    name: 'agent.call, beyond execute',
    targets: { 'the 15 µs allowed': 1 },
    timesItself: true,
    hasNoMemory: true,
    async setUp() {
      const { folder, path, tool } = fileOf(4096);
      const agent = await createAgentTools({ directories: [folder] });
      const timed = async (call) => {
        const start = performance.now();
        for (let round = 0; round < 100; round++) await call();
        return (performance.now() - start) / 100;
      };
      return {
        ours: async () =>
          (await timed(() => agent.call('read_page', { path }))) -
          (await timed(() => tool('read_page', { path, line_numbers: true }))),
        'the 15 µs allowed': () => 0.015,
        comparable: Number.isFinite,
      };
    },
  },
  besideSdk('read 4 KB', () => {
    const { folder, path } = fileOf(4096);
    return {
      root: folder,
      ours: ['read_page', { path }],
      theirs: ['read', { file_path: path }],
      comparable: (text) => text.match(/value\d+/g),
    };
  }),
  besideSdk('edit 50 KB', () => {
    const [root, text, change] = [scratch(), source(50_000), { old_string: 'value500 =', new_string: 'renamed =' }];
    const path = join(root, 'file.ts');
    return {
      root,
      before: () => fs.writeFileSync(path, text),
      ours: ['edit_file', { path, ...change }],
      theirs: ['edit', { file_path: path, ...change }],
      comparable: () => fs.readFileSync(path, 'utf8'),
    };
  }),
  besideSdk('glob small', () => {
    const input = { pattern: '**/core/*.js' };
    return {
      root: tree('small'),
      ours: ['glob_files', input],
      theirs: ['glob', input],
      comparable: (text) => text.match(/[\w-]+\.js$/gm).sort(),
    };
  }),
  besideSdk('grep small', () => {
    const input = { pattern: 'ZodParsedType.promise' };
    // With ripgrep on the path, the SDK's tool is at its best.
    process.env.PATH = `${join(ripgrep(), '..')}:${process.env.PATH}`;
    return {
      root: tree('small'),
      ours: ['grep_files', input],
      theirs: ['grep', input],
      comparable: (text) => text.match(/\d+:.*ZodParsedType.promise/g).sort(),
    };
  }),
  {
    name: 'replace a symbol in 500 files, large',
    targets: { 'rg and sed': 2 },
    env: NO_CACHES,
    setUp() {
      const [root, pattern] = [tree('large'), 'seq_puts'];
      const names = git(root, 'grep', '-lzw', pattern).split('\0').filter(Boolean);
      const originals = names.map((name) => [join(root, name), fs.readFileSync(join(root, name))]);
      const restore = () => originals.map((file) => fs.writeFileSync(...file));
      process.on('exit', restore);
      const script = `"$0" --no-config --hidden -g '!.git' -l0 -w '${pattern}' . | xargs -0 sed -i 's/\\b${pattern}\\b/renamed/g'`;
      return {
        before: restore,
        ours: () => toolsIn(root)('replace_in_files', { pattern, replacement: 'renamed', whole_word: true }),
        'rg and sed': () => spawned('sh', ['-c', script, ripgrep()], { cwd: root }),
        comparable: () => originals.map(([path]) => fs.readFileSync(path, 'latin1')),
        notes: [`${names.length} files`],
      };
    },
  },
  {
    name: 'fit a 2880x1800 PNG',
    targets: { sharp: 1 },
    async setUp() {
      const [sharp, cwd] = [requirePeer('sharp'), scratch()];
      const path = join(cwd, 'shot.png');
      await screenshot(sharp, path);
      sharp.cache(false);
      const context = { cwd, constraints: { allowedDirectories: [cwd], maxImageSide: 2000 } };
      return {
        ours: async () => (await toolsIn(cwd)('read_image', { path }, context)).data,
        sharp: async () => (await sharp(path).resize(2000).png().toBuffer()).toString('base64'),
        comparable: (data) => Buffer.from(data, 'base64').subarray(16, 24),
      };
    },
  },
];
