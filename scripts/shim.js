// Bundles js/ into dist/, for `import` and for `require`. One file loads several times faster than its modules.

import fs from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { rollup } from 'rollup';
import { dts } from 'rollup-plugin-dts';
import { repository, run } from './run.js';

const ADAPTERS = ['ai-sdk', 'anthropic', 'openai'];
const EXTERNAL = [/^node:/, /^zod\b/];

/** @param {string} path */
const at = (path) => join(repository, path);
const ROOT = at('target/js/index.js');
const { name, version } = JSON.parse(fs.readFileSync(at('package.json'), 'utf8'));

/** @type {import('rollup').Plugin} */
const stampVersion = {
  name: 'stamp-version',
  transform: (code) => code.replaceAll('PACKAGE_VERSION', JSON.stringify(version)),
};

/**
 * Each format holds the code as a function, and only the first to load runs it, so a process that both imports and
 * requires the package has one queue and one set of classes. A file that both formats loaded would be simpler, but
 * importing CommonJS costs a quarter more time, and gives an ES module host a second copy of Zod.
 */
async function bundleRoot() {
  /** @type {import('rollup').Plugin} */
  const locate = { name: 'locate', resolveImportMeta: (property) => (property === 'url' ? 'entryFile' : null) };
  const bundle = await rollup({ input: ROOT, external: EXTERNAL, plugins: [stampVersion, locate] });
  const [{ code, exports }] = (await bundle.generate({ format: 'cjs' })).output;
  const once = `function once(entryFile, load, zod) {
  const key = Symbol.for('${name}@${version} in ' + load('node:path').dirname(entryFile));
  return (globalThis[key] ??= run(entryFile, (id) => (id === 'zod' ? zod : load(id)), {}));
}

// The parentheses make V8 compile it at once, and not parse it twice.
const run = (function (entryFile, require, exports) {
${code}
return exports;
});
`;
  fs.writeFileSync(
    at('dist/index.js'),
    `import { createRequire } from 'node:module';
import * as zod from 'zod';

${once}
// A CommonJS bundle has no import.meta.url.
const load = createRequire(import.meta.url ?? __filename);
const entryFile = import.meta.url ? load('node:url').fileURLToPath(import.meta.url) : __filename;
export const { ${exports.join(', ')} } = once(entryFile, load, zod);
`,
  );
  fs.writeFileSync(at('dist/index.cjs'), `${once}\nmodule.exports = once(__filename, require, require('zod'));\n`);

  const types = await rollup({ input: at('target/js/index.d.ts'), external: EXTERNAL, plugins: [dts()] });
  await types.write({ file: at('index.d.ts'), banner: '// Generated from js/ by `npm run build`.' });
  await types.write({ file: at('dist/index.d.cts') });
}

/**
 * An adapter holds no state, so each format can have its own copy.
 * @param {string} name
 */
async function bundleAdapter(name) {
  const code = await rollup({ input: at(`target/js/adapters/${name}.js`), external: [...EXTERNAL, ROOT] });
  await code.write({ file: at(`dist/${name}.js`), paths: { [ROOT]: './index.js' } });
  await code.write({ file: at(`dist/${name}.cjs`), format: 'cjs', paths: { [ROOT]: './index.cjs' } });
  const types = await rollup({
    input: at(`target/js/adapters/${name}.d.ts`),
    external: ['../index.js'],
    makeAbsoluteExternalsRelative: false,
    plugins: [dts()],
  });
  await types.write({ file: at(`dist/${name}.d.ts`) });
  await types.write({ file: at(`dist/${name}.d.cts`), paths: { '../index.js': './index.cjs' } });
}

/**
 * Zod's other languages are a third of the server's code, and nothing chooses one.
 * @type {import('esbuild').Plugin}
 */
const englishOnly = {
  name: 'english-only',
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod[/\\]v4[/\\]locales[/\\]index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

/**
 * The server is one file with its SDK and Zod inside, since loading their modules took most of its start-up. It runs in
 * a process of its own, so it shares no state with the root.
 */
async function bundleServer() {
  const { metafile } = await build({
    entryPoints: [at('target/js/mcp/main.js')],
    outfile: at('dist/mcp.js'),
    absWorkingDir: repository,
    bundle: true,
    format: 'esm',
    platform: 'node',
    minify: true,
    plugins: [englishOnly],
    metafile: true,
    define: { PACKAGE_VERSION: JSON.stringify(version) },
  });
  fs.chmodSync(at('dist/mcp.js'), 0o755);
  const packages = new Set(
    Object.keys(metafile.inputs).flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
  );
  const licences = [...packages]
    .sort()
    .map((path) => `${path.split('node_modules/').at(-1)}\n\n${fs.readFileSync(at(`${path}/LICENSE`), 'utf8')}`);
  fs.writeFileSync(at('dist/mcp.js.LICENSES.txt'), `mcp.js holds these packages.\n\n${licences.join('\n\n')}`);
}

export async function buildShim() {
  fs.rmSync(at('target/js'), { recursive: true, force: true });
  run(process.execPath, [at('node_modules/typescript/bin/tsc')]);
  await bundleRoot();
  for (const name of ADAPTERS) await bundleAdapter(name);
  await bundleServer();
}
