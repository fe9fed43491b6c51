// Trees and peers, fetched once into a folder outside the checkout.

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { npm } from '../scripts/run.js';

export const home = process.env.BENCH_HOME ?? join(homedir(), '.cache', 'makaio-fs-bench');

const PEERS = ['fdir@6.5.0'];
const PROJECT = ['eslint@9.30.0', 'jest@29.7.0', 'webpack@5.99.9', 'typescript@5.8.3', 'rxjs@7.8.2', 'lodash@4.17.21', 'date-fns@3.6.0'];

const quiet = { stdio: ['ignore', 'ignore', 'inherit'] };
export const gitEnv = { ...process.env, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

export function git(cwd, ...args) {
  const identity = ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', '-c', 'gc.auto=0'];
  return execFileSync('git', [...identity, ...args], { cwd, env: gitEnv, encoding: 'utf8', maxBuffer: 2 ** 30 });
}

/** Makes a folder once. An interrupted attempt is started over. */
function once(name, make) {
  const folder = join(home, name);
  if (!fs.existsSync(`${folder}.ready`)) {
    console.error(`Preparing ${folder}`);
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(folder, { recursive: true });
    make(folder);
    fs.writeFileSync(`${folder}.ready`, '');
  }
  return folder;
}

function install(cwd, packages) {
  fs.writeFileSync(join(cwd, 'package.json'), '{ "private": true }\n');
  npm(['install', '--ignore-scripts', '--loglevel=error', ...packages], { cwd, ...quiet });
}

function unpack(cwd, archive) {
  execFileSync('tar', ['xf', archive, '--strip-components=1'], { cwd });
  fs.rmSync(join(cwd, archive));
}

const TREES = {
  small(cwd) {
    npm(['pack', '--loglevel=error', 'zod@4.1.12'], { cwd, ...quiet });
    unpack(cwd, 'zod-4.1.12.tgz');
  },
  medium: (cwd) => install(cwd, PROJECT),
  large(cwd) {
    if (process.env.BENCH_LINUX_TARBALL) fs.copyFileSync(process.env.BENCH_LINUX_TARBALL, join(cwd, 'linux.tar.xz'));
    else {
      const fetch = 'apt-get download linux-source-6.1 && dpkg-deb --fsys-tarfile *.deb';
      execFileSync('sh', ['-c', `${fetch} | tar xO ./usr/src/linux-source-6.1.tar.xz > linux.tar.xz && rm *.deb`], { cwd, ...quiet });
    }
    unpack(cwd, 'linux.tar.xz');
    // Debian's packaging ignores the whole tree.
    const ignore = join(cwd, '.gitignore');
    fs.writeFileSync(ignore, fs.readFileSync(ignore, 'utf8').replace(/^(\/\*|!\/debian\/)$/gm, ''));
  },
};

/** A real tree, committed to git and packed. */
export function tree(size) {
  return once(size, (folder) => {
    TREES[size](folder);
    git(folder, 'init', '-q', '-b', 'main');
    git(folder, '-c', 'core.looseCompression=0', 'add', '-A');
    git(folder, 'commit', '-q', '-m', 'Import');
    git(folder, 'repack', '-adqF', '--window=0');
  });
}

/** Resolves a peer's file. Each peer is installed apart from the package. */
export function peerRequire(name) {
  const spec = PEERS.find((peer) => peer.startsWith(`${name}@`));
  return createRequire(join(once(`peer-${spec.replace('/', '-')}`, (folder) => install(folder, [spec])), 'index.js'));
}

/** An empty folder that goes when the process ends. */
export function scratch() {
  fs.mkdirSync(home, { recursive: true });
  const folder = fs.mkdtempSync(join(home, 'scratch-'));
  process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}
