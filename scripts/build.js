// Installs the build tools if they are missing, then builds the release addon, its TS types, the shim and index.d.ts.

import { chmodSync, copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { npm, output, repository, run } from './run.js';

const at = (path) => join(repository, path);
const modified = (path) => statSync(at(path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function buildAddon() {
  const messages = output('cargo', ['build', '--release', '--locked', '--message-format=json-render-diagnostics']);
  const artifacts = messages.trim().split('\n').map(JSON.parse);
  const [library] = artifacts.findLast(({ target }) => target?.kind.includes('cdylib')).filenames;
  const addon = at(`dist/tools-filesystem.${process.platform}-${process.arch}.node`);
  // Writing over a library in place would crash any process that has it loaded.
  copyFileSync(library, `${addon}.new`);
  renameSync(`${addon}.new`, addon);
  run(process.execPath, [at('scripts/types.js'), addon, at('js/generated.ts')]);
}

/** One file imports several times faster than the modules that it is made from. */
async function buildShim() {
  const [{ rollup }, { dts }] = await Promise.all([import('rollup'), import('rollup-plugin-dts')]);
  const { version } = JSON.parse(readFileSync(at('package.json'), 'utf8'));
  const external = [/^node:/, 'zod', /^@modelcontextprotocol\//];
  const stampVersion = { transform: (code) => code.replaceAll('PACKAGE_VERSION', JSON.stringify(version)) };
  rmSync(at('target/js'), { recursive: true, force: true });
  run(process.execPath, [at('node_modules/typescript/bin/tsc')]);
  const bundle = async (name, output = basename(name)) => {
    const code = await rollup({
      input: at(`target/js/${name}`),
      external: [...external, ...(name === 'index.js' ? [] : [at('target/js/index.js')])],
      plugins: [stampVersion],
    });
    await code.write({ file: at(`dist/${output}`), paths: { [at('target/js/index.js')]: './index.js' } });
  };
  await bundle('index.js');
  await bundle('mcp/main.js', 'mcp.js');
  for (const name of ['ai-sdk', 'anthropic', 'openai']) {
    await bundle(`adapters/${name}.js`);
    const input = at(`target/js/adapters/${name}.d.ts`);
    const declarations = await rollup({
      input,
      external: ['../index.js'],
      makeAbsoluteExternalsRelative: false,
      plugins: [dts()],
    });
    await declarations.write({ file: at(`dist/${name}.d.ts`) });
  }
  chmodSync(at('dist/mcp.js'), 0o755);
  const types = await rollup({ input: at('target/js/index.d.ts'), external, plugins: [dts()] });
  await types.write({ file: at('index.d.ts'), banner: '// Generated from js/ by `npm run build`.' });
}

const isInstalling = process.env.npm_lifecycle_event === 'prepare' && modified('node_modules/rollup') > 0;
if (!isInstalling && modified('node_modules/.package-lock.json') < modified('package-lock.json') - 1000) {
  npm(['ci', '--ignore-scripts', '--include=dev']);
}
mkdirSync(at('dist'), { recursive: true });
if (!process.argv.includes('--shim-only')) buildAddon();
await buildShim();
